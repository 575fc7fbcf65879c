package drivegroup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

// pass is one round over a cluster's groups.
type pass struct {
	cluster rook.Cluster
	world   World
	plan    Plan
	// withheld says why the operator must not write spec.storage, if it must not.
	withheld string
	looks    map[string]lookState
	// jobs are Rook's prepare Jobs.
	jobs []batchv1.Job
	// written says that the disks of every host whose look is done have just gone to Rook.
	written bool
}

// Withheld says why Stowage leaves a cluster's spec.storage to someone else, or nothing.
func (p Plan) Withheld(cluster rook.Cluster) string {
	if owner, owned := rook.FieldManagedBy(cluster, "spec", "storage"); owned {
		return owner.String() + " owns spec.storage"
	}
	for _, group := range p.Groups {
		for i := range group.Hosts {
			host := &group.Hosts[i]
			if sum := digest(group.Group, host); sum != "" && sum == hostStatus(group.Group, host.Host.Name).Handover {
				return "another writer undid Stowage's change to spec.storage"
			}
		}
	}
	return ""
}

// digest stands for a host's handover. It covers the generation, so that any edit of the group tries again.
func digest(group *v1alpha1.DriveGroup, host *HostPlan) string {
	devices := host.Handover()
	if len(devices) == 0 {
		return ""
	}
	sum := sha256.Sum256(fmt.Append(nil, group.Generation, devices))
	return fmt.Sprintf("%x", sum[:8])
}

// claim brings every host's claims in line with the plan, and finds out how far its look is.
func (r *Reconciler) claim(ctx context.Context, p *pass) error {
	disks := p.plan.newDisks()
	for _, host := range p.world.Hosts {
		if host.Node == nil {
			continue
		}
		key := lookKey{p.world.Namespace, host.Name}
		state, err := r.claimAndLook(ctx, key, host.Node, p.plan.Claims[host.Name], disks[host.Name], p.withheld != "")
		if err != nil {
			return fmt.Errorf("claim the disks of %s: %w", host.Name, err)
		}
		if state == lookDone && p.withheld == "" && slices.ContainsFunc(p.jobs, func(job batchv1.Job) bool { return runsOn(&job, &host) }) {
			state = lookHeld
		}
		p.looks[host.Name] = state
	}
	return nil
}

// handOver gives Rook, in one conflict-checked write, the disks of all hosts that have been looked at.
func (r *Reconciler) handOver(ctx context.Context, p *pass) error {
	var awaited, waitedEnough bool
	for host, state := range p.looks {
		awaited = awaited || state == lookAsked
		waitedEnough = waitedEnough || state == lookDone && r.Now().Sub(r.looks[lookKey{p.world.Namespace, host}].asked) >= gatherFor
	}
	if p.withheld != "" || awaited && !waitedEnough {
		return nil
	}
	after, err := p.withNewDisks()
	if err != nil {
		return err
	}
	if p.written, err = kube.Patch(ctx, r.Live, p.cluster.Unstructured, after.Unstructured); err != nil {
		return fmt.Errorf("add disks to %s: %w", p.cluster, err)
	}
	p.cluster = after
	for host, state := range p.looks {
		if state == lookDone {
			delete(r.looks, lookKey{p.world.Namespace, host}) // a look serves one write
		}
	}
	return nil
}

// withNewDisks is a copy of the cluster with the disks of all hosts that have been looked at.
func (p *pass) withNewDisks() (rook.Cluster, error) {
	after := rook.Cluster{Unstructured: p.cluster.DeepCopy()}
	for _, group := range p.plan.Groups {
		for i := range group.Hosts {
			if host := &group.Hosts[i]; p.looks[host.Host.Name] == lookDone {
				if err := host.handTo(after, group.Group); err != nil {
					return rook.Cluster{}, err
				}
			}
		}
	}
	return after, nil
}

// patch is what the cluster needs from whoever owns it. It is the same for all groups: a list is replaced whole.
func (p *pass) patch(osds osdIndex) (string, error) {
	after, err := p.withNewDisks()
	if err != nil {
		return "", err
	}
	for _, group := range p.plan.Groups {
		for i := range group.Hosts {
			host := &group.Hosts[i]
			if devices := host.unlisted(osds); len(devices) > 0 {
				if err := after.AddDevices(host.Host.Host, devices...); err != nil {
					return "", err
				}
			}
		}
	}
	return after.NodesPatch()
}

// unlisted finds the disks whose OSDs Rook runs but no longer lists, as after a revert that came late.
// They are only ever offered in a patch: an administrator may have taken them out in order to wipe them.
func (p *HostPlan) unlisted(osds osdIndex) []rook.Device {
	var devices []rook.Device
	for _, d := range p.Disks {
		if _, listed := p.Host.Selection.Selects(d.Disk); listed || d.State != InUse || d.Role != v1alpha1.RoleData {
			continue
		}
		if len(osds.on(d.Disk)) > 0 && p.Host.Selection.Rule == "" {
			devices = append(devices, rook.Device{Name: d.Disk.StablePath()})
		}
	}
	return devices
}
