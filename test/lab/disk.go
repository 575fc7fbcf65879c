//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/test/tools"
)

// DiskSize is the size of the disks that each node starts with. Disks are sparse files.
const DiskSize = 16 << 30

// A Disk is a loop device that the lab made for one node.
type Disk struct {
	Node string `json:"node"`
	// Path is the device's path in the node, such as /dev/loop100. No two disks of a lab share one.
	Path string `json:"path"`
	// File is the backing file, which is a loop disk's identity.
	File   string `json:"file"`
	Size   int64  `json:"size"`
	Pulled bool   `json:"pulled"`
}

func (d Disk) sysfs(name string) string {
	return filepath.Join("/sys/block", filepath.Base(d.Path), name)
}

// Disks returns a node's disks, pulled ones too, in the order in which they were added.
func (l *Lab) Disks(node string) ([]Disk, error) {
	disks, err := l.readDisks()
	return slices.DeleteFunc(disks, func(d Disk) bool { return d.Node != node }), err
}

// AddDisk plugs a new, blank disk of size bytes into a node.
func (l *Lab) AddDisk(ctx context.Context, node string, size int64) (disk Disk, err error) {
	if _, err := l.node(node); err != nil {
		return Disk{}, err
	}
	if size <= 0 || size%4096 != 0 {
		return Disk{}, fmt.Errorf("a disk cannot have %d bytes: give a positive multiple of 4096", size)
	}
	err = l.locked(ctx, func() error {
		if disk, err = l.createDisk(node, size); err != nil {
			return err
		}
		return l.updateDeviceNode(ctx, disk)
	})
	return disk, err
}

// PullDisk takes the disk at path out of a node. Its device node goes, and it
// shrinks to nothing, so that whoever has it open can neither read nor write.
func (l *Lab) PullDisk(ctx context.Context, node, path string) error {
	return l.setPulled(ctx, node, path, true)
}

// ReinsertDisk puts a pulled disk back, with its data.
func (l *Lab) ReinsertDisk(ctx context.Context, node, path string) error {
	return l.setPulled(ctx, node, path, false)
}

func (l *Lab) setPulled(ctx context.Context, node, path string, pulled bool) error {
	return l.locked(ctx, func() error {
		disks, err := l.readDisks()
		if err != nil {
			return err
		}
		i, err := findDisk(disks, node, path)
		if err != nil {
			return err
		}
		disks[i].Pulled = pulled
		if err := errors.Join(l.writeDisks(disks), resizeLoop(disks[i])); err != nil {
			return err
		}
		return l.updateDeviceNode(ctx, disks[i])
	})
}

func findDisk(disks []Disk, node, path string) (int, error) {
	i := slices.IndexFunc(disks, func(d Disk) bool { return d.Node == node && d.Path == path })
	if i < 0 {
		return 0, fmt.Errorf("node %q has no disk %q: `lab status` lists the disks", node, path)
	}
	return i, nil
}

// SwapDisks gives each of two disks of a killed node the other's kernel name.
func (l *Lab) SwapDisks(ctx context.Context, node, first, second string) error {
	return l.locked(ctx, func() error {
		disks, err := l.readDisks()
		i, errFirst := findDisk(disks, node, first)
		j, errSecond := findDisk(disks, node, second)
		if err := errors.Join(err, errFirst, errSecond); err != nil {
			return err
		}
		if i == j || disks[i].Pulled || disks[j].Pulled || l.machine(node).running(ctx) {
			return fmt.Errorf("cannot swap %s and %s: kill %s first, and name two disks that are plugged in", first, second, node)
		}
		if err := errors.Join(detach(ctx, disks[i]), detach(ctx, disks[j])); err != nil {
			return err
		}
		disks[i].Path, disks[j].Path = second, first
		if err := l.writeDisks(disks); err != nil {
			return err
		}
		return errors.Join(addLoop(disks[i]), addLoop(disks[j]))
	})
}

// detach waits, since the kernel lets go of a dead process's open device in its own time.
func detach(ctx context.Context, disk Disk) error {
	return waitFor(ctx, disk.Path+" to be closed", func(context.Context) error { return removeLoop(disk) })
}

// updateDeviceNode does what devtmpfs would. A node that is down gets its devices when it boots.
func (l *Lab) updateDeviceNode(ctx context.Context, disk Disk) error {
	node := l.machine(disk.Node)
	if !node.running(ctx) {
		return ctx.Err()
	}
	if err := tools.Run(node.command(ctx, "rm", "-f", disk.Path)); err != nil || disk.Pulled {
		return err
	}
	major, minor, err := deviceNumber(disk.sysfs("dev"))
	if err != nil {
		return err
	}
	return tools.Run(node.command(ctx, "mknod", "-m", "660", disk.Path, "b", strconv.FormatInt(major, 10), strconv.FormatInt(minor, 10)))
}

// createDisk records the disk before it makes it, so that no crash leaves a device that nothing names.
func (l *Lab) createDisk(node string, size int64) (Disk, error) {
	disks, err := l.readDisks()
	if err != nil {
		return Disk{}, err
	}
	file := l.path("disks", fmt.Sprintf("%s-%d.img", node, len(disks)+1))
	if err := writeFile(file, nil); err != nil {
		return Disk{}, err
	}
	// The kernel reports a backing file by its real path.
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return Disk{}, err
	}
	disk := Disk{Node: node, Path: unusedLoop(), File: file, Size: size}
	if err := errors.Join(os.Truncate(file, size), l.writeDisks(append(disks, disk))); err != nil {
		return Disk{}, err
	}
	return disk, addLoop(disk)
}

func (l *Lab) removeDisks(ctx context.Context) error {
	disks, err := l.readDisks()
	for _, disk := range disks {
		err = errors.Join(err, detach(ctx, disk))
	}
	return err
}

func (l *Lab) readDisks() ([]Disk, error) {
	data, err := os.ReadFile(l.path("disks.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var disks []Disk
	err = json.Unmarshal(data, &disks)
	return disks, err
}

func (l *Lab) writeDisks(disks []Disk) error {
	data, err := json.Marshal(disks)
	if err != nil {
		return err
	}
	if err := writeFile(l.path("disks.json.new"), data); err != nil {
		return err
	}
	return os.Rename(l.path("disks.json.new"), l.path("disks.json"))
}
