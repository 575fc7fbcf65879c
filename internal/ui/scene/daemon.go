package scene

import (
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/claim"
)

var daemonLevels = map[daemon.Status]Level{daemon.Starting: Busy, daemon.Stopped: Warning, daemon.Unknown: Warning, daemon.Error: Fault}

// drawDaemons gives a part of its own to each daemon and brick that no disk shows.
func (m *machine) drawDaemons() (parts []*Part) {
	for _, d := range m.running {
		if m.drawn[d.Name] {
			continue
		}
		part := &Part{Key: d.Name, Name: d.Name, Kind: kindDaemon}
		if d.Type == daemon.TypeCrash || d.Type == daemon.TypeExporter {
			part.Name = d.Type // the rest of its name is the host's
		}
		m.addDaemon(part, d)
		if removal := m.removalOfDaemon(d); removal != nil {
			m.addRemoval(part, removal)
		} else if d.Type == daemon.TypeOSD {
			m.judgeDiskless(part, d)
		}
		parts = append(parts, part)
	}
	for _, brick := range m.bricks {
		if !m.drawn[brick.Name] {
			part := &Part{Key: brick.Name, Name: brick.name(), Kind: kindBrick}
			m.addBrick(part, brick)
			parts = append(parts, part)
		}
	}
	return parts
}

// judgeDiskless is for an OSD that no disk shows. An idle one runs on without its disk, and one on a claim never had any.
func (m *machine) judgeDiskless(part *Part, d *daemon.Daemon) {
	replace := m.step("Preview replacing it", "osd", "replace", d.ID, "--dry-run")
	if d.OSDSpecAffinity == "" || len(claim.Missing(m.node, v1alpha1.ClaimDriveGroup)) == 0 {
		part.Steps = append(part.Steps, replace...)
		return
	}
	part.remark(m.excuse(Fault), "its disk is missing")
	part.Steps = append(replace, part.Steps...)
}

// addDaemon describes a daemon on the part that shows it.
func (m *machine) addDaemon(part *Part, d *daemon.Daemon) {
	m.drawn[d.Name] = true
	state := d.StatusDesc
	if d.Status == daemon.Running && !d.Started.IsZero() {
		state += " since " + moment(d.Started.Time)
	}
	if d.IsActive {
		state += ", active"
	}
	part.state(d.Name, join(", ", state, d.Version))
	part.state("Service", d.Service)
	part.state("Pod", d.Pod)
	if d.Restarts > 0 {
		part.state("Restarts", strconv.Itoa(int(d.Restarts)))
	}
	if d.Status != daemon.Running && m.removalOfDaemon(d) == nil {
		reason := d.Reason
		if part.Kind != kindDaemon {
			reason = d.Name + ": " + reason
		}
		part.remark(m.excuse(daemonLevels[d.Status]), reason)
		part.down = true
		part.Steps = append(part.Steps, m.showDaemon(d)...)
	} else if d.Type != daemon.TypeOSD {
		part.Steps = append(part.Steps, m.step("Preview restarting it", "daemon", "restart", d.Name, "--dry-run")...)
	}
	m.pin(part, d.Name)
}

// excuse lowers the level of a daemon that is down because its whole host is, so that the host is the one finding.
func (m *machine) excuse(level Level) Level {
	if m.Status == inventory.Offline || m.Status == inventory.Maintenance {
		return Unknown
	}
	return level
}

func (c composer) showDaemon(d *daemon.Daemon) []Step {
	return c.step("See the daemon", "ps", "--daemon-type", d.Type, "--daemon-id", d.ID, "-o", "wide")
}

func (m *machine) removalOfDaemon(d *daemon.Daemon) *v1alpha1.OSDRemoval {
	return m.removal(func(r *v1alpha1.OSDRemoval) bool {
		return d.Type == daemon.TypeOSD && d.ID == strconv.Itoa(int(r.Spec.OSDID))
	})
}

// removalOf finds the removal that takes an OSD's data off a disk, or puts it there.
func (m *machine) removalOf(diskID string) *v1alpha1.OSDRemoval {
	return m.removal(func(r *v1alpha1.OSDRemoval) bool {
		old, _ := r.Status.OSD.Volume(v1alpha1.RoleData)
		return diskID != "" && (old.DiskID == diskID || r.Status.Replacement != nil && r.Status.Replacement.DataDiskID == diskID)
	})
}

func (m *machine) removal(matches func(*v1alpha1.OSDRemoval) bool) *v1alpha1.OSDRemoval {
	if at := slices.IndexFunc(m.retiring, matches); at >= 0 {
		return m.retiring[at]
	}
	return nil
}

// addRemoval has the removal speak for the part: what was wrong with it is being seen to.
func (m *machine) addRemoval(part *Part, removal *v1alpha1.OSDRemoval) {
	entry := m.removalEntry(removal)
	part.state("Operation", entry.Title+", "+entry.Note)
	if part.down { // another OSD of the disk, which the removal does not explain
		part.remark(entry.Level, entry.Text)
		return
	}
	part.Level, part.covered = entry.Level, true
	part.Remarks = append([]string{entry.Text}, part.Remarks...)
	part.Steps = append(entry.Steps, part.Steps...)
}
