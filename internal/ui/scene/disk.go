package scene

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/remedy"
	"github.com/stowage-dev/stowage/internal/size"
)

// The kinds of disks and daemons. A core's kind is its pool.
const (
	kindOSD    = "osd"
	kindDB     = "db"
	kindBrick  = "brick"
	kindFree   = "free"
	kindHeld   = "held"
	kindOther  = "other"
	kindDaemon = "daemon"
)

// bay is a disk that is being drawn.
type bay struct {
	*machine
	*Part
	device *inventory.Device
	// disk is the agent's report, and empty if the device comes from Rook's discovery.
	disk v1alpha1.Disk
}

func diskKey(path string) string { return "disk " + path }

func (m *machine) drawDisks() {
	var bays []bay
	for i := range m.listed.Devices {
		device := &m.listed.Devices[i]
		b := bay{machine: m, device: device, Part: &Part{Key: diskKey(device.Path), Name: strings.TrimPrefix(device.Path, "/dev/")}}
		if at := slices.IndexFunc(m.node.Status.Disks, func(d v1alpha1.Disk) bool { return d.Path() == device.Path }); at >= 0 {
			b.disk = m.node.Status.Disks[at]
		}
		bays = append(bays, b)
	}
	// The kernel counts sdz, sdaa.
	slices.SortStableFunc(bays, func(a, b bay) int {
		return cmp.Or(cmp.Compare(a.device.HumanReadableType, b.device.HumanReadableType), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	for _, b := range bays {
		b.describe()
		b.judge()
		b.addUse()
		b.addLight()
		b.link(bays)
		domain := m.domain(b.device.NUMANode)
		domain.Disks = append(domain.Disks, b.Part)
	}
}

func (b bay) describe() {
	d := b.device
	medium := d.HumanReadableType
	if d.LSMData.Transport == "nvme" {
		medium = "nvme"
	}
	b.Note = size.Format(int64(d.SysAPI.Size)) + " " + medium
	b.state("Disk", join(", ", join(" ", d.SysAPI.Vendor, d.SysAPI.Model), b.Note))
	b.state("Serial", d.LSMData.SerialNum)
	b.state("Slot", d.Slot)
	b.state("Identity", d.DeviceID)
	b.state("Path", d.Path)
	if d.StablePath != d.Path {
		b.state("Stable path", d.StablePath)
	}
}

// judge speaks of the hardware, whatever it is used for.
func (b bay) judge() {
	if hardware.Unreadable(b.disk) {
		b.remark(Fault, "the disk cannot be read")
		b.ailing = true
	}
	health := b.disk.Health
	if health == nil {
		return
	}
	var wear, errors string
	if health.WearPercent != nil {
		wear = fmt.Sprintf("%d%% worn", *health.WearPercent)
	}
	if health.MediaErrors > 0 {
		errors = fmt.Sprintf("%d or more media errors", health.MediaErrors)
	}
	b.state("Health", join(", ", string(health.State), wear, errors))
	if health.Ailing() {
		b.remark(max(Warning, when(health.State == v1alpha1.DiskFail, Fault)), join(": ", "SMART says "+string(health.State), strings.Join(health.Reasons, "; ")))
		b.ailing = true
	}
}

// addUse says what the disk serves. A removal speaks first: it explains a daemon that is down, and a disk that is ill.
func (b bay) addUse() {
	d := b.device
	removal := b.removalOf(d.DeviceID)
	brick := slices.IndexFunc(b.bricks, func(m member) bool { return d.DeviceID != "" && m.Status.DiskID == d.DeviceID })
	switch {
	// The old label of a held disk may have the number of the OSD that took its place.
	case d.Claim != nil && d.Claim.Kind == v1alpha1.ClaimHeld:
		b.Kind, b.Use = kindHeld, "held"
		b.state("Not available", strings.Join(d.RejectedReasons, "; "))
		if !b.ailing {
			b.Steps = append(b.Steps, b.step("Preview releasing it", "device", "release", b.Hostname, b.path(), "--dry-run")...)
		}
	case slices.ContainsFunc(d.LVs, isOSD):
		b.addOSDs(removal != nil)
	case brick >= 0:
		b.Kind, b.Use = kindBrick, b.bricks[brick].name()
		b.offerNewBrick(b.bricks[brick])
		b.addBrick(b.Part, b.bricks[brick])
	case d.Available:
		b.Kind, b.Use = kindFree, "free"
		// That command reads a comma or an equals sign as its own syntax.
		if b.cluster != nil && !b.ailing && !strings.ContainsAny(b.path(), ",=") {
			b.Steps = append(b.Steps, b.step("Preview making it an OSD", "daemon", "add", "osd", b.Hostname+":"+b.path(), "--dry-run")...)
		}
	default:
		b.Kind, b.Use = kindOther, b.otherUse()
		b.state("Not available", strings.Join(d.RejectedReasons, "; "))
	}
	if removal != nil {
		b.addRemoval(b.Part, removal)
	}
}

func (b bay) offerNewBrick(brick member) {
	if !b.ailing {
		return
	}
	if args, err := b.remedy().ReplaceBrick(brick.of, brick.ID()); err == nil {
		b.Steps = b.step("Preview replacing the brick", args...)
	}
}

func (b bay) otherUse() string {
	mounted := func(p v1alpha1.Partition) bool { return len(p.Mounts) > 0 }
	switch {
	case b.device.Claim != nil:
		return "claimed"
	case len(b.disk.Mounts) > 0 || slices.ContainsFunc(b.disk.Partitions, mounted):
		return "mounted"
	}
	return "unavailable"
}

func (b bay) addLight() {
	if b.disk.ID == "" {
		return
	}
	device, lit := b.Hostname+":"+b.path(), false
	for _, light := range b.node.Spec.Lights {
		if light.DiskID == b.disk.ID {
			lit = true
			b.state("Light", string(light.Kind)+" is on")
			b.Steps = append(b.Steps, b.step("Switch its light off", "device", "light", "off", device, string(light.Kind))...)
		}
	}
	if b.Lit = lit; !lit {
		b.Steps = append(b.Steps, b.step("Find it in the rack", "device", "light", "on", device)...)
	}
}

func (b bay) remedy() remedy.Disk { return remedy.Disk{Device: b.device, Host: b.listed} }

// path names the disk in a command, which may be run after a reboot.
func (b bay) path() string { return cmp.Or(b.device.StablePath, b.device.Path) }
