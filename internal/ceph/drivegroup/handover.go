package drivegroup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

// pass is one round over a cluster's groups.
type pass struct {
	cluster rook.Cluster
	site    *site
	world   World
	plan    Plan
	// withheld says why the operator must not write spec.storage, if it must not.
	withheld string
	looks    map[string]lookState
	jobs     prepareJobs
	// written says that the disks of every host whose look is done have just gone to Rook.
	written bool
	// podFailures is nil until a host has needed it.
	podFailures map[string]string
	// published is the patch, once a group has needed it.
	published string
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
	disks, began := p.plan.newDisks(), r.Now()
	for _, host := range p.world.Hosts {
		if host.Node == nil {
			continue
		}
		key, claims := lookKey{p.world.Namespace, host.Name}, p.plan.Claims[host.Name]
		state, write := r.looks.state(key, host.Node, claims, disks[host.Name], r.Now(), p.withheld != "")
		// The writes made so far bring on the next pass, which does the rest.
		if write && r.Now().Sub(began) < askFor {
			if err := r.claimAndLook(ctx, key, host.Node, claims, disks[host.Name]); err != nil {
				return fmt.Errorf("claim the disks of %s: %w", host.Name, err)
			}
		}
		if state == lookDone && p.withheld == "" && slices.ContainsFunc(p.jobs[host.Hostname], runs) {
			state = lookHeld
		}
		p.looks[host.Name] = state
	}
	return nil
}

// handOver gives Rook, in one conflict-checked write, the disks of all hosts that have been looked at.
func (r *Reconciler) handOver(ctx context.Context, p *pass) error {
	var awaited, done, waitedEnough bool
	for host, state := range p.looks {
		awaited, done = awaited || state == lookAsked, done || state == lookDone
		waitedEnough = waitedEnough || state == lookDone && r.Now().Sub(r.looks[lookKey{p.world.Namespace, host}].asked) >= gatherFor
	}
	if p.withheld != "" || !done || awaited && !waitedEnough {
		return nil
	}
	if err := r.confirm(ctx, p); err != nil {
		return err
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
	return after, p.editHosts(after, func(e *rook.StorageEditor, group *v1alpha1.DriveGroup, host *HostPlan) error {
		if p.looks[host.Host.Name] != lookDone {
			return nil
		}
		return host.handTo(e, group)
	})
}

func (p *pass) editHosts(cluster rook.Cluster, edit func(*rook.StorageEditor, *v1alpha1.DriveGroup, *HostPlan) error) error {
	return cluster.EditStorage(func(e *rook.StorageEditor) error {
		for _, group := range p.plan.Groups {
			for i := range group.Hosts {
				if err := edit(e, group.Group, &group.Hosts[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// patch is what the cluster needs from whoever owns it. It is the same for all groups: a list is replaced whole.
func (p *pass) patch(osds osdIndex) (string, error) {
	if p.published != "" {
		return p.published, nil
	}
	after, err := p.withNewDisks()
	if err != nil {
		return "", err
	}
	err = p.editHosts(after, func(e *rook.StorageEditor, _ *v1alpha1.DriveGroup, host *HostPlan) error {
		if devices := host.unlisted(osds); len(devices) > 0 {
			return e.AddDevices(host.Host.Host, devices...)
		}
		return nil
	})
	if err == nil {
		p.published, err = after.NodesPatch()
	}
	return p.published, err
}

// unlisted finds the disks whose OSDs Rook runs but no longer lists, as after a revert that came late.
// They are only ever offered in a patch: an administrator may have taken them out in order to wipe them.
func (p *HostPlan) unlisted(osds osdIndex) []rook.Device {
	var devices []rook.Device
	for _, d := range p.Disks {
		if d.State != InUse || d.Role != v1alpha1.RoleData {
			continue
		}
		if _, listed := p.Host.Selection.Selects(d.Disk); !listed && len(osds.on(d.Disk)) > 0 && p.Host.Selection.Rule == "" {
			devices = append(devices, rook.Device{Name: d.Disk.StablePath()})
		}
	}
	return devices
}
