package doctor

import (
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	poolFillingPercent, poolFullPercent = 80, 95
	// lateRenewal is long after the operator should have renewed a pool's certificates.
	lateRenewal = 30 * 24 * time.Hour
)

func checkPools(s *State, r *Result) {
	if r.blind(s.Pools.Err) || r.skipIf(len(s.Pools.Items) == 0, "there is no pool") {
		return
	}
	for i := range s.Pools.Items {
		p := &s.Pools.Items[i]
		if !s.idle(r, "storagepool", "pool "+p.Name, p, p.Spec.Suspend, p.Status.Conditions) {
			checkPoolHealth(r, p)
		}
		checkRoom(r, p)
		checkUpkeep(s, r, p)
	}
}

func checkPoolHealth(r *Result, p *v1alpha1.StoragePool) {
	subject, describe := "pool "+p.Name, []string{"stowage", "pool", "describe", p.Name}
	switch said, _ := reconcile.Read(p.Status.Conditions, p.Generation); {
	case said.Reason == pool.ReasonSplitBrain:
		r.found(Failure, "SplitBrain", subject, "%s", said.Message).fix("List the copies, then choose with --resolve or --source-brick:", "stowage", "pool", "heal", p.Name)
	case p.Status.Health == v1alpha1.PoolUnavailable:
		r.found(Failure, "PoolUnavailable", subject, "%s", said.Message).fix("Bring its bricks back. This says why each is down:", describe...)
	case said.Condition == v1alpha1.ConditionStalled:
		r.found(Failure, "PoolStalled", subject, "%s", said.Message).fix(putRight, describe...)
	case said.Reason == pool.ReasonHealing:
		r.found(Warning, "PoolHealing", subject, "%s", said.Message).fix("Stop none of its bricks until this returns:", "stowage", "pool", "heal", p.Name, "--wait")
	case p.Status.Health == v1alpha1.PoolDegraded:
		r.found(Warning, "PoolDegraded", subject, "%s", said.Message).fix("Bring the brick back, or move it with `stowage pool replace-brick`:", describe...)
	case said.Condition == v1alpha1.ConditionReconciling:
		r.found(Warning, "PoolWaiting", subject, "%s", said.Message).fix("If that lasts, see what its bricks say:", describe...)
	}
}

// checkRoom goes by sets: a file lives on one, so a full set fails writes whatever room the others have.
func checkRoom(r *Result, p *v1alpha1.StoragePool) {
	for index, set := range p.Status.Sets {
		severity, percent := fill(set.CapacityBytes-set.FreeBytes, set.CapacityBytes, poolFillingPercent, poolFullPercent)
		if severity == "" {
			continue
		}
		finding := r.found(severity, "PoolFilling", "pool "+p.Name, "set %d is %d%% full, with %s left", index, percent, size.Format(set.FreeBytes))
		if whole, _ := fill(p.Status.CapacityBytes-p.Status.FreeBytes, p.Status.CapacityBytes, poolFillingPercent, poolFullPercent); whole == "" && len(p.Status.Sets) > 1 {
			finding.fix("Other sets have room. Spread the files; this shows the plan:", "stowage", "pool", "rebalance", p.Name, "--dry-run")
		} else {
			finding.fix("Delete files, run `stowage volume purge-archived`, or add a set. This shows the plan:", "stowage", "pool", "expand", p.Name, "--rebalance", "--dry-run")
		}
	}
}

func checkUpkeep(s *State, r *Result, p *v1alpha1.StoragePool) {
	if end := p.Status.CertificatesExpireAt; end != nil && end.Sub(s.Now) < lateRenewal {
		r.found(Failure, "CertificatesEnding", "pool "+p.Name, "its certificates end on %s, and should have been renewed", end.UTC().Format(time.DateOnly)).
			fix("The operator renews them unless the pool is suspended. Its log says what stops it:", s.operatorLog()...)
	}
	outdated := len(p.Status.OutdatedMounts) > 0
	for _, member := range pool.Members(p) {
		outdated = outdated || member.Status.Outdated
	}
	if outdated {
		r.found(Note, "PoolOutdated", "pool "+p.Name, "some of its pods run an older image or older settings").
			fix("Restart them, one brick of a set at a time:", "stowage", "pool", "set", p.Name, "--restart")
	}
}
