package drivegroup

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// lvmOverheadMB is what LVM's header and rounding take from a disk: one extent.
const lvmOverheadMB = 4

// dbDisk counts the DBs on a disk.
type dbDisk struct {
	*Decision
	used, capacity int
}

// shareDBs gives each new data disk the least used DB disk that has room.
func (p *hostPlanner) shareDBs(data, fresh []*Decision) {
	sizeMB := p.dbSizeMB()
	pool := p.dbsInUse(sizeMB)
	for _, d := range fresh {
		pool = append(pool, &dbDisk{Decision: d, capacity: capacity(d.Disk, sizeMB)})
	}
	if len(pool) == 0 && p.held[v1alpha1.RoleDB] == 0 && len(p.osd.DBDevices.Paths) == 0 {
		// As in Ceph, so that one spec can serve hosts with and without fast disks.
		if len(data) > 0 {
			p.Warnings = append(p.Warnings, "no free disk matches db_devices, so these OSDs keep their DBs on their data disks")
		}
		return
	}
	for _, d := range data {
		var best *dbDisk
		for _, db := range pool {
			if db.used+p.osdsPerDevice() <= db.capacity && (best == nil || db.used < best.used) {
				best = db
			}
		}
		if best == nil {
			d.leave("no disk of db_devices has room for its DB")
			p.Warnings = append(p.Warnings, d.Disk.Path()+" is left: "+d.Reason)
			continue
		}
		best.used += p.osdsPerDevice()
		p.useDB(d, best.Disk, sizeMB)
	}
	for _, db := range pool {
		if db.State == New && db.used == 0 {
			db.leave("no new data disk needs it for a DB")
		}
	}
}

func (p *hostPlanner) useDB(data *Decision, db *v1alpha1.Disk, sizeMB int64) {
	data.Reason += ", with its DB on " + db.Path()
	data.Device.Config[rook.ConfigMetadataDevice] = db.StablePath()
	if sizeMB > 0 {
		data.Device.Config[rook.ConfigDatabaseSizeMB] = strconv.FormatInt(sizeMB, 10)
	}
	if class := detectedClass(db); class == detectedClass(data.Disk) {
		warning := fmt.Sprintf("%s is of the same class (%s) as data disks that it serves, which Rook does not support", db.Path(), class)
		if !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
}

func detectedClass(disk *v1alpha1.Disk) string {
	switch {
	case disk.Rotational:
		return "hdd"
	case strings.HasPrefix(disk.Name, "nvme"):
		return "nvme"
	}
	return "ssd"
}

// dbSizeMB is the group's DB size, else the one that the host inherits, else 0.
func (p *hostPlanner) dbSizeMB() int64 {
	if bytes, err := spec.VolumeBytes(dbSize(p.osd)); err == nil {
		return bytes >> 20
	}
	if inherited, err := strconv.ParseInt(p.host.Selection.Config[rook.ConfigDatabaseSizeMB], 10, 64); err == nil && inherited >= minDBBytes>>20 {
		return inherited
	}
	return 0
}

// capacity has no bound without a size: ceph-volume then divides the disk among those that come together.
func capacity(disk *v1alpha1.Disk, sizeMB int64) int {
	if sizeMB == 0 {
		return math.MaxInt32
	}
	return int((disk.SizeBytes>>20 - lvmOverheadMB) / sizeMB)
}

// dbsInUse finds the group's DB disks that may take more DBs: those cut, so far, into pieces of this very size.
func (p *hostPlanner) dbsInUse(sizeMB int64) []*dbDisk {
	var pool []*dbDisk
	for i := range p.Disks {
		d := &p.Disks[i]
		if d.State < Given || d.Role != v1alpha1.RoleDB || sizeMB == 0 || !p.wantsForDB(d.Disk) {
			continue
		}
		listed, uniform := 0, true
		for _, device := range p.host.Selection.Devices {
			if rook.Names(device.Config[rook.ConfigMetadataDevice], d.Disk) {
				listed += osdsOf(device)
				uniform = uniform && device.Config[rook.ConfigDatabaseSizeMB] == strconv.FormatInt(sizeMB, 10)
			}
		}
		if listed > 0 && uniform {
			pool = append(pool, &dbDisk{Decision: d, used: max(listed, len(d.Disk.OSDs)), capacity: capacity(d.Disk, sizeMB)})
		}
	}
	return pool
}

func (p *hostPlanner) wantsForDB(disk *v1alpha1.Disk) bool {
	if len(p.osd.DBDevices.Paths) > 0 {
		return p.namedForDB(disk)
	}
	return p.mismatch(p.osd.DBDevices, disk) == ""
}

// osdsOf is the number of OSDs that Rook makes of an entry.
func osdsOf(device rook.Device) int {
	count, _ := strconv.Atoi(device.Config[rook.ConfigOSDsPerDevice]) // absent means one
	return max(count, 1)
}
