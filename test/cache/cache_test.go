package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestDirIsFilledOnceAndFromScratch(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	killed, err := Path("thing.partial/left-by-a-crash")
	if err := errors.Join(err, os.WriteFile(killed, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var (
		fills   atomic.Int32
		callers sync.WaitGroup
	)
	for range 8 {
		callers.Go(func() {
			dir, err := Dir(t.Context(), "thing", func(dir string) error {
				fills.Add(1)
				return os.WriteFile(filepath.Join(dir, "made"), nil, 0o600)
			})
			if entries, _ := os.ReadDir(dir); err != nil || len(entries) != 1 || entries[0].Name() != "made" {
				t.Errorf("the folder holds %v, %v", entries, err)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestLockGivesUpWithItsContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Lock(ctx, path); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}
