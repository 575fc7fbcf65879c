package metrics

import (
	"cmp"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
)

var (
	poolStatus       = gauge("stowage_pool_status", "1, with a pool's type and condition.", "pool", "type", "condition", "reason")
	poolHealth       = gauge("stowage_pool_health", "1 for the one of Creating, Healthy, Degraded and Unavailable that holds, and 0 for the others.", "pool", "health")
	poolCapacity     = gauge("stowage_pool_capacity_bytes", "Room for files, with copies counted once.", "pool")
	poolFree         = gauge("stowage_pool_free_bytes", "How much of that is free.", "pool")
	poolHeals        = gauge("stowage_pool_pending_heals", "Files and directories of which some copy is behind.", "pool")
	poolSplitBrains  = gauge("stowage_pool_split_brains", "Those with no copy that Gluster can call the good one.", "pool")
	poolOutdated     = gauge("stowage_pool_outdated_pods", "Bricks and mount holders that wait for a restart to be brought up to date.", "pool")
	poolCertificates = gauge("stowage_pool_certificate_expiry_timestamp_seconds", "When the certificates of a pool with TLS end.", "pool")

	setQuorum   = gauge("stowage_pool_set_quorum", "1 while enough of a set's bricks are up for it to be read and written.", "pool", "set")
	setCapacity = gauge("stowage_pool_set_capacity_bytes", "A set's room for files.", "pool", "set")
	setFree     = gauge("stowage_pool_set_free_bytes", "How much of that is free. A file lives on one set, so the fullest set fails first.", "pool", "set")

	brickUp    = gauge("stowage_brick_up", "1 while a brick, or the tiebreaker, serves.", "pool", "brick", "host")
	brickHeals = gauge("stowage_brick_pending_heals", "Files and directories that a brick knows to be behind on another.", "pool", "brick", "host")

	operationStatus = gauge("stowage_pool_operation_status", "1 for each operation on a pool that is not finished.",
		"operation", "pool", "step", "condition", "reason")
	operationSince    = gauge("stowage_pool_operation_step_start_timestamp_seconds", "When its present step began.", "operation", "pool")
	operationProgress = gauge("stowage_pool_operation_progress_ratio", "An estimate of how much of that step is done, where there is one.", "operation", "pool")
)

func (s sheet) pool(p *v1alpha1.StoragePool) {
	status := &p.Status
	s.status(poolStatus, status.Conditions, p.Name, string(p.Spec.Type))
	for _, health := range []v1alpha1.PoolHealth{v1alpha1.PoolCreating, v1alpha1.PoolHealthy, v1alpha1.PoolDegraded, v1alpha1.PoolUnavailable} {
		s.add(poolHealth, oneIf(cmp.Or(status.Health, v1alpha1.PoolCreating) == health), p.Name, string(health))
	}
	s.add(poolOutdated, float64(len(status.OutdatedMounts)), p.Name)
	s.timestamp(poolCertificates, status.CertificatesExpireAt, p.Name)
	if p.Spec.External != nil {
		return // its bricks are out of sight, and zeros would be a claim about them
	}
	s.add(poolHeals, float64(status.PendingHeals), p.Name)
	s.add(poolSplitBrains, float64(status.SplitBrains), p.Name)
	s.room(poolCapacity, poolFree, status.PoolUsage, p.Name)
	for number, set := range status.Sets {
		if p.SetState(number).Mounted() {
			s.add(setQuorum, oneIf(set.Quorum), p.Name, strconv.Itoa(number))
			s.room(setCapacity, setFree, set.PoolUsage, p.Name, strconv.Itoa(number))
		}
	}
	for _, member := range pool.Members(p) {
		host := cmp.Or(member.Status.Node, member.Spec.Node)
		s.add(brickUp, oneIf(member.Status.State == v1alpha1.BrickUp), p.Name, member.ID(), host)
		s.add(brickHeals, float64(member.Status.PendingHeals), p.Name, member.ID(), host)
		s.add(poolOutdated, oneIf(member.Status.Outdated), p.Name)
	}
}

// room leaves out what no brick has measured yet, which would look full.
func (s sheet) room(capacity, free family, usage v1alpha1.PoolUsage, labels ...string) {
	if usage.CapacityBytes > 0 {
		s.add(capacity, float64(usage.CapacityBytes), labels...)
		s.add(free, float64(usage.FreeBytes), labels...)
	}
}

func (s sheet) operation(op *v1alpha1.PoolOperation) {
	if op.Finished() {
		return
	}
	s.status(operationStatus, op.Status.Conditions, op.Name, op.Spec.Pool, op.Status.Step)
	s.timestamp(operationSince, op.Status.StepSince, op.Name, op.Spec.Pool)
	if progress := op.Status.Progress; progress != nil && progress.Total > 0 {
		s.add(operationProgress, min(1, float64(progress.Done)/float64(progress.Total)), op.Name, op.Spec.Pool)
	}
}
