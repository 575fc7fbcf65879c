//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// pastRoomCheck outlasts the 5 s between a Gluster server's looks at its free room.
const pastRoomCheck = 6 * time.Second

// draw picks one of the victim's disks that serve in one of these ways.
func (s *soak) draw(f Fault, uses ...use) (lab.Disk, error) {
	disks, err := s.rig.Disks(f.Node)
	disks = slices.DeleteFunc(disks, func(d lab.Disk) bool { return d.Pulled || !slices.Contains(uses, s.expected[identity(d)].use) })
	if err != nil || len(disks) == 0 {
		return lab.Disk{}, errors.Join(err, fmt.Errorf("%s has no disk for %v", f.Node, uses))
	}
	return disks[f.Draw%len(disks)], nil
}

// swapNames leaves OSDs out: Rook knows a loop device by its kernel name, so their group would wait for a patch.
func (s *soak) swapNames(ctx context.Context, f Fault) error {
	pair := [2]use{forBrick, foreign}
	first, errFirst := s.draw(f, pair[0])
	second, errSecond := s.draw(f, pair[1])
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	s.Logf("    %s (%s) and %s (%s)", first.Path, pair[0], second.Path, pair[1])
	return s.powerCycle(ctx, f.Node, func() error { return s.rig.SwapDisks(ctx, f.Node, first.Path, second.Path) })
}

// fullCeph lowers the ratio at which OSDs are full until they are. Ceph then holds all writes back.
func (s *soak) fullCeph(ctx context.Context, _ Fault) error {
	if err := s.setFullRatios(ctx, 0.0001, 0.0001, 0.0001); err != nil {
		return err
	}
	err := s.await(ctx, "a full OSD", func(ctx context.Context) error {
		osds, err := s.rig.OSDs(ctx)
		if err == nil && !slices.ContainsFunc(osds, func(o rig.OSD) bool { return slices.Contains(o.State, "full") }) {
			return errors.New("there is none")
		}
		return err
	})
	return errors.Join(err, s.endure(ctx, moment, func(w *writer) bool { return w.volume != nil }), s.setFullRatios(ctx, 0.85, 0.9, 0.95))
}

// setFullRatios sets all three, since an OSD raises each to the one before.
func (s *soak) setFullRatios(ctx context.Context, near, backfill, full float64) error {
	const script = `ceph osd set-nearfull-ratio "$1"; ceph osd set-backfillfull-ratio "$2"; ceph osd set-full-ratio "$3"`
	return s.await(ctx, "Ceph to take the ratios", func(ctx context.Context) error {
		return s.kubectl(ctx, "exec", "--namespace", rig.Namespace, "toolbox", "--", "bash", "-ec", script, "script", fmt.Sprint(near), fmt.Sprint(backfill), fmt.Sprint(full))
	})
}

// fullBrick takes a brick's free room with a file beside Gluster's root. That is allocated and never written, so the host's disk keeps its room.
func (s *soak) fullBrick(ctx context.Context, f Fault) error {
	const fill = `mountpoint -q /storage
for ((size = 1 << 32; size >= 4096; size /= 2)); do fallocate -l $size /storage/filler-$size 2>/dev/null || :; done
(($(stat -f -c %a /storage) < 256))`
	inBrick := func(script string) error {
		_, pod := s.brickOn(replicated, f.Node)
		return s.await(ctx, "the brick's disk", func(ctx context.Context) error {
			return s.kubectl(ctx, "exec", "--namespace", home, pod.Name, "--", "bash", "-ec", script)
		})
	}
	if err := inBrick(fill); err != nil {
		return err
	}
	return errors.Join(s.endure(ctx, pastRoomCheck, everyWriter), inBrick(`mountpoint -q /storage; rm /storage/filler-*`))
}

// pull takes a disk out, and waits until its daemon is down and all writers have gone on without it.
func (s *soak) pull(ctx context.Context, f Fault, used use) (lab.Disk, error) {
	disk, err := s.draw(f, used)
	if err != nil {
		return disk, err
	}
	if err := s.rig.PullDisk(ctx, disk.Node, disk.Path); err != nil {
		return disk, err
	}
	down := func(ctx context.Context) error { return s.brickIsDown(ctx, f.Node) }
	if used == forOSD {
		down = func(ctx context.Context) error { return s.osdIsDown(ctx, s.expected[identity(disk)].osd) }
	}
	return disk, errors.Join(s.await(ctx, "the pulled disk to be missed", down), s.awaitWrites(ctx, everyWriter))
}

func (s *soak) brickIsDown(ctx context.Context, node string) error {
	index, _ := s.brickOn(replicated, node)
	pool, err := s.pool(ctx, replicated)
	if err == nil && pool.Status.Bricks[index].State == v1alpha1.BrickUp {
		return fmt.Errorf("brick %d is up", index)
	}
	return err
}

func (s *soak) osdIsDown(ctx context.Context, id int) error {
	osds, err := s.rig.OSDs(ctx)
	if slices.ContainsFunc(osds, func(o rig.OSD) bool { return o.ID == id && o.Up == 1 }) {
		return fmt.Errorf("osd.%d is up", id)
	}
	return err
}

func (s *soak) pullOSD(ctx context.Context, f Fault) error {
	disk, err := s.pull(ctx, f, forOSD)
	return errors.Join(err, s.rig.ReinsertDisk(ctx, disk.Node, disk.Path))
}

func (s *soak) pullBrick(ctx context.Context, f Fault) error {
	disk, err := s.pull(ctx, f, forBrick)
	return errors.Join(err, s.rig.ReinsertDisk(ctx, disk.Node, disk.Path))
}

func (s *soak) replaceOSD(ctx context.Context, f Fault) error {
	old, err := s.pull(ctx, f, forOSD)
	if err != nil {
		return err
	}
	was := s.expected[identity(old)]
	// The command needs Stowage's Ceph client, whose node may have just rebooted.
	if err := s.await(ctx, "the command to be accepted", func(ctx context.Context) error {
		return s.stowage(ctx, "osd", "replace", fmt.Sprint(was.osd), "--force", "--yes")
	}); err != nil {
		return err
	}
	if err := s.rig.AwaitRemoval(ctx, was.osd, "waits for a new disk"); err != nil {
		return err
	}
	successor, err := s.rig.AddDisk(ctx, old.Node, old.Size)
	if err != nil {
		return err
	}
	removal := "osdremoval/" + v1alpha1.OSDRemovalName(int32(was.osd), was.uuid)
	if err := s.kubectl(ctx, "wait", removal, "--for=condition=Ready", "--timeout="+rig.Patience.String()); err != nil {
		return err
	}
	osds, err := s.rig.OSDs(ctx)
	at := slices.IndexFunc(osds, func(o rig.OSD) bool { return o.ID == was.osd && o.UUID != was.uuid })
	if at < 0 {
		return errors.Join(err, fmt.Errorf("osd.%d was not made anew: %v", was.osd, osds))
	}
	was.uuid = osds[at].UUID
	s.expected.replace(old, successor, was)
	// While the record is there, Stowage refuses to replace the id again unasked.
	return s.kubectl(ctx, "delete", removal)
}

func (s *soak) replaceBrick(ctx context.Context, f Fault) error {
	old, err := s.pull(ctx, f, forBrick)
	if err != nil {
		return err
	}
	successor, err := s.plug(ctx, old.Node, old.Size)
	if err != nil {
		return err
	}
	s.expected.replace(old, successor, s.expected[identity(old)])
	index, _ := s.brickOn(replicated, f.Node)
	return s.stowage(ctx, "pool", "replace-brick", replicated, fmt.Sprint(index), "--device="+f.Node+":"+successor.Path, "--yes", "--wait")
}
