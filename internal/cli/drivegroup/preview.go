package drivegroup

import (
	"context"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

// Suppose plans an OSD spec as `apply` would, on top of those supposed before it.
func (r *Reader) Suppose(ctx context.Context, env *cmdenv.Env, service spec.Service) (*drivegroup.GroupPlan, error) {
	s, err := r.specStep(ctx, env, service)
	if err != nil {
		return nil, err
	}
	_, after, err := s.request.Resolve(s.world.Groups)
	if err != nil {
		return nil, err
	}
	_, plan := s.world.Suppose(after)
	return plan, nil
}

// table says, for each disk of each host, why the group takes or leaves it.
func table(plan *drivegroup.GroupPlan) string {
	rows := output.NewTable("HOST", "PATH", "SIZE", "USE", "REASON")
	for _, host := range plan.Hosts {
		if len(host.Disks)+len(host.Missing) == 0 {
			rows.Row(host.Host.Name, "-", "-", "-", output.Join("; ", host.Obstacle.Message, host.Note, "no disks are known"))
		}
		for _, d := range host.Disks {
			rows.Row(output.Dashed(host.Host.Name, d.Disk.Path(), spec.HumanSize(d.Disk.SizeBytes), strings.ToLower(string(d.Role)), d.Reason)...)
		}
		for _, c := range host.Missing {
			rows.Row(output.Dashed(host.Host.Name, "", "", strings.ToLower(string(c.Role)), "given to Rook, and now missing: "+c.DiskID)...)
		}
	}
	var text strings.Builder
	_ = rows.Print(&text) // a Builder never fails
	return text.String()
}

// Warnings are what a user would not expect of a plan.
func Warnings(plan *drivegroup.GroupPlan) []string {
	if len(plan.Hosts) == 0 {
		return []string{"no host matches the placement so far"}
	}
	var warnings, unreported, unlinked []string
	takes := false
	for _, host := range plan.Hosts {
		if host.Obstacle.Reason == v1alpha1.DriveGroupAwaitingAgent {
			unreported = append(unreported, host.Host.Name)
		}
		for _, warning := range host.Warnings {
			warnings = append(warnings, host.Host.Name+": "+warning)
		}
		for _, path := range host.ByKernelName() {
			unlinked = append(unlinked, host.Host.Name+":"+path)
		}
		takes = takes || len(host.Selection().Data) > 0
	}
	if len(unlinked) > 0 {
		warnings = append(warnings, "for want of a by-id name, Rook is given the kernel name of "+inventory.Some(unlinked)+
			", and will format any blank disk that has that name after a reboot; use such disks only for trials")
	}
	if len(unreported) > 0 {
		warnings = append(warnings, "the agent has not reported the disks of "+inventory.Some(unreported)+"; any that match will be taken when it does")
	} else if !takes && !plan.Group.Spec.Unmanaged {
		warnings = append(warnings, "no disk is taken so far; the table of `apply --dry-run` has the reason for each")
	}
	return warnings
}
