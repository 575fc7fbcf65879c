package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/remedy"
)

func (p *patient) diagnose(r *Result) draft {
	severity, reason, trouble := Warning, "DiskWearing", strings.Join(p.health.Reasons, "; ")
	switch {
	case p.dead:
		severity, reason, trouble = Failure, "DiskUnreadable", "it cannot be read"
	case p.health.State == v1alpha1.DiskFail:
		severity, reason = Failure, "DiskFailing"
	}
	use := "it is no OSD or brick of this cluster"
	switch {
	case p.retired:
		severity, use = Note, "it has been taken out of use"
	case len(p.osds) > 0:
		use = "it holds osd." + strings.Join(p.osds, ", osd.")
	case p.pool != nil:
		use = fmt.Sprintf("it holds brick %d of pool %s", p.brick, p.pool.Name)
	case len(p.disk.OSDs) > 0:
		severity, use = Warning, "it has the label of an OSD that no CephCluster in sight is known to have"
	default:
		severity = Warning
	}
	return r.found(severity, reason, p.name().String(), "%s; %s", trouble, use)
}

func (s *State) devices() (hosts []inventory.HostDevices) {
	for _, node := range s.reporting() {
		hosts = append(hosts, inventory.HostDevices{Name: node.Name, Devices: inventory.FromStorageNode(node)})
	}
	return hosts
}

func (p *patient) among(hosts []inventory.HostDevices) remedy.Disk {
	at := slices.IndexFunc(hosts, func(h inventory.HostDevices) bool { return h.Name == p.node.Name })
	own := slices.IndexFunc(hosts[at].Devices, func(d inventory.Device) bool { return d.Path == p.disk.Path() })
	return remedy.Disk{Device: &hosts[at].Devices[own], Host: hosts[at], Elsewhere: slices.Concat(hosts[:at], hosts[at+1:])}
}

const replaceIt = "Replace it. This shows the plan; run it again without --dry-run:"

func (p *patient) prescribe(finding draft, disk remedy.Disk) {
	switch {
	case !p.inUse() && !p.retired && len(p.disk.OSDs) > 0:
		finding.fix("Find out whose OSD that is before you pull it:", "stowage", "device", "ls", p.node.Name, "-o", "yaml")
	case !p.inUse():
		finding.fix("Move off whatever else is on it, and pull it. This lights its bay:", "stowage", "device", "light", "on", p.node.Name+":"+p.disk.StablePath())
	case len(p.osds) > 0:
		p.prescribeForOSDs(finding, disk)
	default:
		p.prescribeForBrick(finding, disk)
	}
}

func (p *patient) prescribeForOSDs(finding draft, disk remedy.Disk) {
	switch args, err := disk.ReplaceOSDs(p.osds); {
	case err == nil:
		finding.fix(replaceIt, stowageIn(p.namespace, args...)...)
	case errors.Is(err, remedy.ErrNoSpare):
		finding.fix(fmt.Sprintf("Put a blank disk in, and run `stowage osd replace %s --with-db DEVICE --zap`.", strings.Join(p.osds, " ")))
	default:
		finding.fix(fmt.Sprintf("Do not replace it by its number yet: %v. Compare their osd_fsid with `ceph osd dump`:", err), "stowage", "device", "ls", "-o", "yaml")
	}
}

func (p *patient) prescribeForBrick(finding draft, disk remedy.Disk) {
	switch args, err := disk.ReplaceBrick(p.pool, strconv.Itoa(p.brick)); {
	case err == nil:
		finding.fix(replaceIt, append([]string{"stowage"}, args...)...)
	case errors.Is(err, remedy.ErrNoSpare):
		finding.fix(fmt.Sprintf("Put a blank disk in, and run `stowage pool replace-brick %s %d --device HOST:DEVICE`.", p.pool.Name, p.brick))
	default:
		finding.fix(fmt.Sprintf("Copy its volumes elsewhere now, or restore them from a backup: %v.", err))
	}
}
