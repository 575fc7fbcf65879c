//go:build linux

// Package prepare makes a new OSD under the id of a destroyed one.
//
// It takes the steps of Ceph's manual procedure, and writes the tags by which
// ceph-volume finds and starts the OSD. It does not run `ceph-volume prepare`:
// on any failure that purges the id and erases every volume on the host that
// has the same number, whatever its cluster, and in raw mode it picks a uuid
// that a second run could not tell from a stranger's.
package prepare

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// The parts of an OSD, under BlueStore's names.
const (
	roleBlock = "block"
	roleDB    = "db"
	roleWAL   = "wal"
)

// A part is one device of the new OSD.
type part struct {
	role string
	nodetask.NewVolume
	disk v1alpha1.Disk
}

// A layout is the way in which an OSD lies on its disks: raw, or on logical volumes.
type layout interface {
	// finished tells whether an earlier run came to its end.
	finished(ctx context.Context) (bool, error)
	// check fails unless every part is free to be used. It changes nothing.
	check(ctx context.Context) error
	// open makes blank devices, and returns their paths by role.
	open(ctx context.Context, keys secrets) (map[string]string, error)
	// publish makes the formatted OSD visible to Rook.
	publish(ctx context.Context, keys secrets) error
}

// job is what the layouts share.
type job struct {
	nodetask.Prepare
	host hardware.Host
	osd  nodetask.OSD
	// parts begins with the data.
	parts []part
}

var deviceClass = regexp.MustCompile(`^[\w.-]{0,64}$`)

// Plan checks the request, the disks and the id's state in Ceph. scratch is a private, empty folder.
func Plan(ctx context.Context, host hardware.Host, request nodetask.Prepare, scratch string) (nodetask.Action, error) {
	j, err := newJob(host, request)
	if err != nil {
		return nil, err
	}
	var disks layout = &raw{job: j}
	if request.LVM {
		disks = &logical{job: j}
	}
	ceph, err := connect(j.osd, nodetask.SecretDir, scratch)
	if err != nil {
		return nil, err
	}
	state, err := ceph.state(ctx, request.Old)
	if err != nil {
		return nil, err
	}
	finished, err := disks.finished(ctx)
	switch {
	case err != nil:
		return nil, err
	case finished && state != vacant:
		return func(context.Context) (string, error) { return j.osd.UUID, nil }, nil
	case finished:
		return nil, fmt.Errorf("disk %s holds a finished %s that Ceph no longer has; wipe it with `stowage device zap`", request.Data.DiskID, j.osd)
	case state == started:
		return nil, fmt.Errorf("%s (%s) is in service, and disk %s does not hold it", j.osd, j.osd.UUID, request.Data.DiskID)
	}
	if err := disks.check(ctx); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (string, error) {
		return j.osd.UUID, j.create(ctx, ceph, disks, state)
	}, nil
}

func newJob(host hardware.Host, request nodetask.Prepare) (*job, error) {
	if err := request.Old.Validate(); err != nil {
		return nil, err
	}
	if !deviceClass.MatchString(request.DeviceClass) {
		return nil, fmt.Errorf("the device class %q may have only letters, digits, dots, dashes and underscores", request.DeviceClass)
	}
	if request.Encrypted && !request.LVM {
		return nil, errors.New("an encrypted OSD on a host's disk needs LVM")
	}
	j := &job{Prepare: request, host: host, osd: request.Old}
	j.osd.UUID = request.NewUUID()
	j.parts = []part{{role: roleBlock, NewVolume: request.Data}}
	if request.DB != nil {
		j.parts = append(j.parts, part{role: roleDB, NewVolume: *request.DB})
	}
	if request.WAL != nil {
		j.parts = append(j.parts, part{role: roleWAL, NewVolume: *request.WAL})
	}
	for i := range j.parts {
		p := &j.parts[i]
		if len(p.SharedBy) > 0 && !slices.Contains(p.SharedBy, j.osd.ID) {
			return nil, fmt.Errorf("%s is not among the OSDs that share disk %s", j.osd, p.DiskID)
		}
		var err error
		if p.disk, err = host.Find(p.DiskID); err != nil {
			return nil, err
		}
	}
	return j, program.Require("ceph", "ceph-authtool", "ceph-osd", "ceph-bluestore-tool")
}

// create does all that can fail on the disks before it takes the id.
func (j *job) create(ctx context.Context, ceph *cluster, disks layout, state idState) error {
	keys, err := newSecrets(ctx, j.Prepare)
	if err != nil {
		return err
	}
	devices, err := disks.open(ctx, keys)
	if err != nil {
		return err
	}
	if err := ceph.register(ctx, keys, state); err != nil {
		return err
	}
	if err := ceph.format(ctx, keys, devices); err != nil {
		return err
	}
	if err := disks.publish(ctx, keys); err != nil {
		return err
	}
	if j.parts[0].disk, err = j.host.Find(j.Data.DiskID); err != nil {
		return err
	}
	if finished, err := disks.finished(ctx); !finished {
		return errors.Join(fmt.Errorf("disk %s does not show %s when it is read back", j.Data.DiskID, j.osd), err)
	}
	return nil
}

// newData returns the new OSD's data volume, if the data disk has a label for it.
func (j *job) newData() (v1alpha1.OSDVolume, bool) {
	for _, volume := range j.parts[0].disk.OSDs {
		if j.osd.Owns(volume) && volume.Role == v1alpha1.RoleData {
			return volume, true
		}
	}
	return v1alpha1.OSDVolume{}, false
}

// mayClear tells whether a volume is the old OSD's, or the work of an earlier run.
func (j *job) mayClear(volume v1alpha1.OSDVolume) bool {
	return j.Old.Owns(volume) || j.osd.Owns(volume)
}

// stillThere fails if a part's kernel name has passed to another disk since it was read.
func (j *job) stillThere(p part) error {
	now, err := j.host.Locate(p.DiskID)
	if err == nil && now.Name != p.disk.Name {
		return fmt.Errorf("disk %s has become %s", p.DiskID, now.Path())
	}
	return err
}

func (p part) wrap(err error) error {
	return fmt.Errorf("disk %s (%s), for the OSD's %s: %w", p.DiskID, p.disk.Path(), p.role, err)
}
