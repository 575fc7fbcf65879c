//go:build linux

package soak

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/lab"
)

// A use is what a disk is there for.
type use string

const (
	forOSD   use = "OSD"
	forBrick use = "brick"
	foreign  use = "foreign"
	blank    use = "blank"
)

// A role is all that must stay true of a disk, under whatever name.
type role struct {
	use   use
	claim v1alpha1.Claim
	osd   int
	uuid  string
	// sum is of the bytes of a disk that nothing may write.
	sum string
}

// An inventory has the disks that are plugged in, by identity.
type inventory map[string]role

func identity(disk lab.Disk) string { return "loop:" + disk.File }

// replace hands a pulled disk's role to its successor.
func (i inventory) replace(old, successor lab.Disk, r role) {
	delete(i, identity(old))
	r.claim.DiskID = identity(successor)
	i[identity(successor)] = r
}

func (s *soak) takeInventory(ctx context.Context) error {
	return s.await(ctx, "a list of the disks", func(ctx context.Context) (err error) {
		s.expected, err = s.inventory(ctx)
		return err
	})
}

// checkInventory waits, since an agent may not have looked yet. A disk that was harmed stays so.
func (s *soak) checkInventory(ctx context.Context) error {
	return s.await(ctx, "each disk to be what it was", func(ctx context.Context) error {
		found, err := s.inventory(ctx)
		if diff := cmp.Diff(s.expected, found, cmp.AllowUnexported(role{})); err == nil && diff != "" {
			return fmt.Errorf("(-want +got)\n%s", diff)
		}
		return err
	})
}

func (s *soak) inventory(ctx context.Context) (inventory, error) {
	found, err := s.disksInUse(ctx)
	if err != nil {
		return nil, err
	}
	for _, node := range s.rig.Nodes() {
		var published v1alpha1.StorageNode
		disks, err := s.rig.Disks(node)
		if err := errors.Join(err, s.rig.Client.Get(ctx, client.ObjectKey{Name: node}, &published)); err != nil {
			return nil, err
		}
		for _, disk := range disks {
			if err := found.add(disk, &published); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// disksInUse asks Ceph and the pool which disks they have.
func (s *soak) disksInUse(ctx context.Context) (inventory, error) {
	pool, errPool := s.pool(ctx, replicated)
	osds, errOSDs := s.rig.OSDs(ctx)
	disks, errDisks := s.rig.DisksOfOSDs(ctx)
	if err := errors.Join(errPool, errOSDs, errDisks); err != nil {
		return nil, err
	}
	found := inventory{}
	for _, brick := range pool.Status.Bricks {
		found[brick.DiskID] = role{use: forBrick}
	}
	for _, osd := range osds {
		found[identity(disks[osd.ID])] = role{use: forOSD, osd: osd.ID, uuid: osd.UUID}
	}
	return found, nil
}

func (i inventory) add(disk lab.Disk, published *v1alpha1.StorageNode) (err error) {
	id := identity(disk)
	if disk.Pulled {
		return nil
	}
	seen, _ := published.Disk(id)
	if seen.Path() != disk.Path {
		return fmt.Errorf("%s is %s, and Stowage calls it %q", id, disk.Path, seen.Name)
	}
	r, inUse := i[id]
	r.claim, _ = published.Claim(id)
	if !inUse {
		if r.use = foreign; seen.Available() {
			r.use = blank
		}
		r.sum, err = sumOfSparse(disk.File)
	}
	i[id] = r
	return err
}

// sumOfSparse hashes a file's data and where that lies, without reading its holes.
func sumOfSparse(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	for end := int64(0); ; {
		start, err := file.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return fmt.Sprintf("%x", hash.Sum(nil)), nil
		} else if err != nil {
			return "", err
		}
		if end, err = file.Seek(start, unix.SEEK_HOLE); err != nil {
			return "", err
		}
		if err := hashBlocks(hash, io.NewSectionReader(file, start, end-start), start); err != nil {
			return "", err
		}
	}
}

// hashBlocks leaves out blocks of zeros, since reading a hole can make it count as data.
func hashBlocks(hash io.Writer, data io.Reader, offset int64) error {
	var block, zeros [4096]byte
	for ; ; offset += int64(len(block)) {
		if _, err := io.ReadFull(data, block[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if block != zeros {
			fmt.Fprintf(hash, "%d %s", offset, block[:])
		}
	}
}
