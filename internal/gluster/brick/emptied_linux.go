package brick

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	sampleSize = 32
	// sampleDirs bounds the search in a brick whose files have mostly been deleted.
	sampleDirs     = 2048
	sampleInterval = time.Minute
	// settleTime outlasts the moment in which Gluster has removed a name but not yet its handle.
	settleTime = 200 * time.Millisecond
	// A brick that was emptied is stopped well within leftoverAge. Crashes leave no more than maxLeftovers.
	leftoverAge  = 5 * sampleInterval
	maxLeftovers = 8
)

// handles notices files that were deleted behind Gluster's back. Each file has a handle
// in .glusterfs, which Gluster removes with it, and `rm -rf brick/*` leaves behind.
// Handles have random names, so the first few are a fair sample.
type handles struct {
	sample  []string
	takenAt time.Time
	// rootChanged is the root's time of change when the sample was taken.
	rootChanged unix.Timespec
}

// check refuses a root that has lost most of its files.
func (h *handles) check(root string) error {
	var stat unix.Stat_t
	if err := unix.Stat(root, &stat); err != nil {
		return err
	}
	// A small sample may be that of a brick that has filled since.
	if time.Since(h.takenAt) > sampleInterval || len(h.sample) < sampleSize && stat.Mtim != h.rootChanged {
		h.sample, h.takenAt, h.rootChanged = sampleHandles(root), time.Now(), stat.Mtim
	}
	if !h.mostlyOrphans(root) {
		return nil
	}
	time.Sleep(settleTime)
	// What was a sample may by now be a few leftovers.
	if h.sample = sampleHandles(root); !h.mostlyOrphans(root) {
		return nil
	}
	return refusef("most of its files were deleted behind Gluster's back, and serving it could erase the good copies; refill it with `stowage pool replace-brick`")
}

func (h *handles) mostlyOrphans(root string) bool {
	var whole, orphans int
	for _, handle := range h.sample {
		var stat unix.Stat_t
		switch {
		case unix.Lstat(handle, &stat) != nil:
		case stat.Nlink > 1:
			whole++
		// A directory's handle is a symbolic link.
		case stat.Mode&unix.S_IFMT == unix.S_IFLNK && !errors.Is(unix.Stat(handle, &stat), unix.ENOENT):
			whole++
		default:
			orphans++
		}
	}
	// A crash can leave one handle behind.
	if orphans < 2 || orphans <= whole {
		return false
	}
	// A heal moves a deleted tree to the landfill, and removes its handles later.
	dumped, _ := firstNames(filepath.Join(root, MetaDir, "landfill"), 1)
	return len(dumped) == 0
}

func sampleHandles(root string) (sample []string) {
	visited := 0
	var lastChange time.Time
	for _, first := range hashDirs(filepath.Join(root, MetaDir)) {
		for _, second := range hashDirs(first) {
			if dir, err := os.Stat(second); err == nil && dir.ModTime().After(lastChange) {
				lastChange = dir.ModTime()
			}
			// A failing disk shows in the look at the stamp.
			names, _ := firstNames(second, sampleSize)
			for _, name := range names {
				if name != RootGFID {
					sample = append(sample, filepath.Join(second, name))
				}
			}
			if visited++; len(sample) >= sampleSize || visited == sampleDirs {
				return withoutLeftovers(sample, lastChange)
			}
		}
	}
	return withoutLeftovers(sample, lastChange)
}

// withoutLeftovers drops a few handles whose files went long before Gluster last made or removed a handle.
// Such handles stay for ever, and would outnumber the others once a pool's volumes are deleted.
func withoutLeftovers(sample []string, lastChange time.Time) []string {
	rest := slices.DeleteFunc(slices.Clone(sample), func(handle string) bool {
		// The loss of its name dates a file's handle. Nothing dates a directory's.
		var stat unix.Stat_t
		return unix.Lstat(handle, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Nlink == 1 &&
			lastChange.Sub(time.Unix(stat.Ctim.Unix())) > leftoverAge
	})
	if len(sample)-len(rest) > maxLeftovers {
		return sample
	}
	return rest
}

func hashDirs(parent string) (dirs []string) {
	entries, _ := os.ReadDir(parent) // as above
	for _, entry := range entries {
		if entry.IsDir() && len(entry.Name()) == 2 {
			dirs = append(dirs, filepath.Join(parent, entry.Name()))
		}
	}
	return dirs
}
