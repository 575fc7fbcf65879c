package brick

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// rootLock keeps a second process off the brick, as after a pod's forced deletion.
type rootLock []*os.File

// lockRoot locks the root, since the stamp may be replaced, and the stamp, which is all that older releases lock.
func lockRoot(root string) (lock rootLock, err error) {
	for _, path := range []string{root, filepath.Join(root, stampFile)} {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) && path != root {
			continue
		} else if err != nil {
			lock.release()
			return nil, err
		}
		lock = append(lock, file)
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			lock.release()
			return nil, fmt.Errorf("another process still serves this brick: %w", err)
		}
	}
	return lock, nil
}

func (l rootLock) release() {
	for _, file := range l {
		_ = file.Close() // it was only read
	}
}

// served tells whether a Gluster process has the root open, as a brick's server has from start to end.
func served(root string) (bool, error) {
	want, err := os.Stat(root)
	if err != nil {
		return false, err
	}
	names, _ := filepath.Glob("/proc/[0-9]*/comm") // the pattern is valid
	for _, name := range names {
		// Any process may end meanwhile.
		if program, _ := os.ReadFile(name); !strings.HasPrefix(string(program), "gluster") {
			continue
		}
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "fd", "*"))
		for _, file := range files {
			// The name comes first, since a look at a file on another, failed disk could hang.
			if target, _ := os.Readlink(file); filepath.Base(target) != filepath.Base(root) {
				continue
			}
			if found, err := os.Stat(file); err == nil && os.SameFile(found, want) {
				return true, nil
			}
		}
	}
	return false, nil
}

func checkNotServed(root string) error {
	busy, err := served(root)
	if busy {
		return errors.New("a Gluster server still has the brick open; end that process")
	}
	return err
}
