package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// ReasonMountLost is the reason of the event that names a pod which must restart.
const ReasonMountLost = "VolumeMountLost"

// Watch mends what a dead FUSE client or a reboot leaves behind, until ctx ends.
// While all is well it reads only local files, and keeps no call from running.
func (s *Service) Watch(ctx context.Context, interval time.Duration) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.inspect(ctx, interval); err != nil {
			slog.Warn("cannot check every mount", "cause", err)
		}
	}, interval)
}

func (s *Service) inspect(ctx context.Context, patience time.Duration) error {
	published, publishedErr := s.Dirs.publications().all()
	attached, attachedErr := s.Dirs.attachments().all()
	table, err := mount.ReadTable()
	if err != nil {
		return err
	}
	var repairs sync.WaitGroup
	repair := func(pool, key string, work func() error) {
		repairs.Go(func() {
			waiting, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			_, err := rpc.Do(waiting, &s.calls, pool, []string{key}, func() (struct{}, error) { return struct{}{}, work() })
			if code := status.Code(err); code != codes.OK && code != codes.Aborted {
				slog.Warn("cannot mend a mount yet", "of", key, "cause", err)
			}
		})
	}
	for _, p := range published {
		if dead := s.deadDevice(p, table); !table.Has(p.Target) || dead != 0 && (dead != p.Reported || !p.Kind.IsFile()) {
			repair(p.Pool, p.Target, func() error { return s.mend(ctx, p.Target) })
		}
	}
	for _, a := range attached {
		if !a.attached() && table.Has(s.Dirs.PoolMount(a.Pool)) {
			repair(a.Pool, a.id(), func() error { return s.releaseIfIdle(a.id()) })
		}
	}
	repairs.Wait()
	return errors.Join(publishedErr, attachedErr)
}

// deadDevice returns the device of the former FUSE client that a pod's volume still leads to, or 0.
// A halted file system is as dead, under whichever client.
func (s *Service) deadDevice(p publication, table mount.Table) uint64 {
	device := table[p.Target]
	if p.Kind.IsFile() {
		a, _, _ := s.Dirs.attachments().get(p.id()) // inspect reports what cannot be read
		if device = a.PoolDevice; a.halted(p.Target) {
			return device
		}
	}
	if device == table[s.Dirs.PoolMount(p.Pool)] {
		return 0
	}
	return device
}

// mend tells a pod that its volume is cut off. A directory is mounted again
// over the dead one, so that the pod's next container finds it, and never an empty one.
func (s *Service) mend(ctx context.Context, target string) error {
	p, found, err := s.Dirs.publications().get(target)
	if !found {
		return err
	}
	table, err := mount.ReadTable()
	if err != nil {
		return err
	}
	if !table.Has(target) {
		return s.Dirs.publications().remove(target)
	}
	dead := s.deadDevice(p, table)
	if dead == 0 {
		return nil
	}
	var told error
	if dead != p.Reported {
		told = s.tell(ctx, p, dead, table)
	}
	if p.Kind.IsFile() || !table.Has(s.Dirs.PoolMount(p.Pool)) {
		return told
	}
	now, err := s.locate(volume.ID{Pool: p.Pool, Name: p.Name}, p.Kind)
	if err != nil {
		return errors.Join(told, err)
	}
	return errors.Join(told, p.bind(now.store.Path(now.record)))
}

func (s *Service) tell(ctx context.Context, p publication, dead uint64, table mount.Table) error {
	remedy := "restart this pod's containers, or delete the pod"
	if p.Kind.IsFile() {
		remedy = "delete this pod"
	}
	slog.Error("a pod has lost its volume, and must restart", "pod", p.Pod, "volume", p.id())
	message := fmt.Sprintf("The client of pool %s on node %s ended, which cut off volume %s; %s", p.Pool, s.Node, p.id(), remedy)
	if dead == table[s.Dirs.PoolMount(p.Pool)] {
		message = fmt.Sprintf("The file system of volume %s stopped after an error, as it does when node %s cannot write to pool %s; %s", p.id(), s.Node, p.Pool, remedy)
	}
	if err := s.Cluster.Warn(ctx, p.Pod, ReasonMountLost, message); err != nil {
		return err
	}
	p.Reported = dead
	return s.Dirs.publications().put(p.Target, p)
}

// releaseIfIdle lets go of an image that a reboot left held. If its pod is still here, the kubelet stages it again.
func (s *Service) releaseIfIdle(id string) error {
	a, found, err := s.Dirs.attachments().get(id)
	if !found || a.attached() {
		return err
	}
	return s.unstage(a)
}
