//go:build linux

package soak

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// Each pool has a brick on each node, in the nodes' order.
const (
	// replicated is a Replica3 pool on disks.
	replicated = "soak-replica"
	// dispersed is a Disperse pool on directories.
	dispersed = "soak-disperse"
)

// No drive group of the suite selects disks of these sizes.
const (
	brickSize   = 5 << 30
	foreignSize = 3 << 30
)

var home = settings.Default().Namespace

// A volume is a claim, and the node that writes to it.
type volume struct {
	claim      *corev1.PersistentVolumeClaim
	pool, node string
	image      bool
}

// setUp takes over what an earlier run has left, so that one can follow a failure in the same lab.
func (s *soak) setUp(ctx context.Context, faults []Fault) error {
	s.releases[0] = s.rig
	s.volumes = []*volume{
		{claim: rig.NewClaim("soak-directory", "stowage."+replicated, "1Gi"), pool: replicated, node: "n1"},
		{claim: rig.NewClaim("soak-image", rig.NewImageClass(replicated).Name, s.imageSize()), pool: replicated, node: "n2", image: true},
		{claim: rig.NewClaim("soak-disperse", "stowage."+dispersed, "1Gi"), pool: dispersed, node: "n3"},
	}
	s.volumes[1].claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	var group errgroup.Group
	if slices.ContainsFunc(faults, func(f Fault) bool { return f.Kind == Upgrade || f.Kind == UpgradeBricks }) {
		group.Go(func() (err error) {
			s.releases[1], err = s.rig.LoadRelease(ctx, "v0.0.0-soak")
			return err
		})
	}
	group.Go(func() error { return s.addMonitors(ctx) })
	group.Go(func() error { return s.addVolumes(ctx) })
	return s.steps(ctx,
		step{"make monitors and pools", func(context.Context) error { return group.Wait() }},
		step{"start writers", s.startWriters},
		step{"heal", s.heal}, step{"list disks", s.takeInventory})
}

// imageSize is just enough, since Gluster compares a whole image to heal one write.
func (s *soak) imageSize() string {
	writes := int64((s.Limit + 2*rig.Patience) / pause)
	return fmt.Sprintf("%dMi", 16+writes*blockSize*5/4>>20)
}

func (s *soak) addMonitors(ctx context.Context) error {
	if err := s.stowage(ctx, "apply", "mon", "--placement", "3", "--wait"); err != nil {
		return err
	}
	if err := s.rig.AwaitRook(ctx); err != nil {
		return err
	}
	return s.rig.RenewToolbox(ctx)
}

func (s *soak) addVolumes(ctx context.Context) error {
	if err := s.addPools(ctx); err != nil {
		return err
	}
	class := rig.NewImageClass(replicated)
	class.Parameters["csi.storage.k8s.io/fstype"] = "ext4" // XFS needs 300 MiB.
	if err := errors.Join(s.removeVolumes(ctx), s.rig.Client.Create(ctx, class)); err != nil {
		return err
	}
	var group errgroup.Group
	for _, v := range s.volumes {
		group.Go(func() error { return s.rig.CreateClaim(ctx, v.claim) })
	}
	return group.Wait()
}

func (s *soak) removeVolumes(ctx context.Context) error {
	args := []string{"delete", "--ignore-not-found", "storageclass/" + rig.NewImageClass(replicated).Name}
	for _, v := range s.volumes {
		args = append(args, "pod/"+v.claim.Name, "pvc/"+v.claim.Name)
	}
	return s.kubectl(ctx, args...)
}

func (s *soak) addPools(ctx context.Context) error {
	if _, err := s.pool(ctx, replicated); err == nil {
		return nil
	}
	onDisks := []string{"pool", "create", replicated, "--type=Replica3", "--yes", "--wait"}
	onPaths := []string{"pool", "create", dispersed, "--data=2", "--redundancy=1"}
	folder := "/var/lib/bricks/soak-" + strings.ToLower(rand.Text()[:6]) // A directory can be stamped only once.
	for _, node := range s.rig.Nodes() {
		if err := s.addForeignDisk(ctx, node); err != nil {
			return err
		}
		disk, err := s.plug(ctx, node, brickSize)
		if err != nil {
			return err
		}
		onDisks, onPaths = append(onDisks, "--device="+node+":"+disk.Path), append(onPaths, "--path="+node+":"+folder)
	}
	return errors.Join(s.stowage(ctx, onPaths...), s.stowage(ctx, onDisks...))
}

// addForeignDisk plugs in a disk that is somebody else's.
func (s *soak) addForeignDisk(ctx context.Context, node string) error {
	disk, err := s.rig.AddDisk(ctx, node, foreignSize)
	if err != nil {
		return err
	}
	_, err = s.rig.Exec(ctx, node, "bash", "-ec", `dd if=/dev/urandom of="$1" bs=1M count=2 conv=fsync; mkswap "$1"`, "script", disk.Path)
	return err
}

// plug adds a blank disk, and waits until Stowage has seen it.
func (s *soak) plug(ctx context.Context, node string, size int64) (lab.Disk, error) {
	disk, err := s.rig.AddDisk(ctx, node, size)
	if err != nil {
		return disk, err
	}
	return disk, s.await(ctx, "the new disk to be seen", func(ctx context.Context) error {
		if err := s.stowage(ctx, "device", "ls", node, "--refresh"); err != nil {
			return err
		}
		var seen v1alpha1.StorageNode
		err := s.rig.Client.Get(ctx, client.ObjectKey{Name: node}, &seen)
		if found, ok := seen.Disk(identity(disk)); err == nil && (!ok || !found.Available()) {
			return fmt.Errorf("it is %+v", found)
		}
		return err
	})
}

func (s *soak) pool(ctx context.Context, name string) (*v1alpha1.StoragePool, error) {
	var pool v1alpha1.StoragePool
	return &pool, s.rig.Client.Get(ctx, client.ObjectKey{Name: name}, &pool)
}

// brickOn returns the index of a node's brick, and its pod.
func (s *soak) brickOn(pool, node string) (int, client.ObjectKey) {
	index := slices.Index(s.rig.Nodes(), node)
	return index, client.ObjectKey{Namespace: home, Name: fmt.Sprintf("brick-%s-%d-0", pool, index)}
}

func (s *soak) tearDown(ctx context.Context) error {
	return errors.Join(s.removeVolumes(ctx), s.kubectl(ctx, "delete", "storagepool", replicated, dispersed))
}
