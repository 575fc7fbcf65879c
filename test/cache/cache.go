// Package cache keeps what tests install or build, so that each thing is made
// once for a user, however many processes ask for it at the same time.
package cache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Path returns the path of name in Stowage's cache folder, and makes its parent.
func Path(name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache folder: %w", err)
	}
	path := filepath.Join(base, "stowage", name)
	return path, os.MkdirAll(filepath.Dir(path), 0o750)
}

// Dir returns the cached folder called name. If there is none, fill is given an
// empty folder, which takes that name only when fill succeeds.
func Dir(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	dir, err := Path(name)
	if err != nil {
		return "", err
	}
	if exists(dir) {
		return dir, nil
	}
	unlock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(dir) {
		return dir, nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o750); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", errors.Join(err, os.RemoveAll(partial))
	}
	return dir, os.Rename(partial, dir)
}

// Lock waits for an exclusive lock on the file at path. The kernel drops the
// lock of a process that dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return func() { _ = file.Close() }, nil
		}
		if errors.Is(err, unix.EWOULDBLOCK) {
			select {
			case <-time.After(100 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), file.Close())
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
