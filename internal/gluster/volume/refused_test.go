//go:build e2e && linux

package volume_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/expect"
)

// startPrograms does so until the test ends. Each inherits our open files, and closes them as it starts.
func startPrograms(t *testing.T) {
	var starter sync.WaitGroup
	starter.Go(func() {
		for t.Context().Err() == nil {
			if err := exec.Command("sleep", "0.1").Run(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(starter.Wait)
}

// Each write is the last of its file, so no later one fails in its place. A replicated set takes a second to refuse it.
func TestARefusedWriteIsReportedThoughAnotherProcessClosesTheFile(t *testing.T) {
	pool, store := newPool(t, v1alpha1.PoolReplica3, 3)
	source, node := create(t, store, "source", volume.Directory, 2*mib), mount(t, pool)
	must(t, writeAt(store.Path(source)+"/file", random(mib), 0))

	switched := volume.Store{Root: pool.Follow(t, store.MountFlags()...), Layout: store.Layout}
	pool.Volume.Spec.Options["performance.read-ahead"] = "on"
	pool.Publish(t)
	expect.Eventually(t, "the mount to switch graphs", func() error {
		_, err := os.Stat(switched.Root + "/.meta/graphs/active/" + pool.Object.Name + "-read-ahead")
		return err
	})

	pool.Volume.Spec.Options["performance.write-behind"] = "off"
	pool.Publish(t)
	tuned := mount(t, pool)
	copiers := map[string]volume.Store{
		"to a copy":                        store,
		"to a copy, after a switch":        switched,
		"to a copy, with write-behind off": mount(t, pool, store.MountFlags()...),
	}
	startPrograms(t)

	for name, copier := range copiers {
		t.Run(name, func(t *testing.T) {
			clone := volume.Record{Name: volume.NameFor(name), Kind: volume.Directory, SizeBytes: mib}
			if _, err := copier.Create(clone, &volume.Source{Store: copier, Record: source}); !errors.Is(err, syscall.EDQUOT) {
				t.Errorf("a clone that does not fit gave %v", err)
			}
		})
	}
	small := create(t, store, "small", volume.Directory, 16<<10)
	for name, c := range map[string]struct {
		dir   string
		flags int
	}{
		"to a pod that asks for O_SYNC":   {node.Path(small), os.O_SYNC},
		"to a pod, with write-behind off": {tuned.Path(small), 0},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY|os.O_CREATE|c.flags, 0o600)
			must(t, err)
			defer file.Close()
			if _, err := file.Write(random(64 << 10)); !errors.Is(err, syscall.EDQUOT) {
				t.Errorf("a write past the size gave %v", err)
			}
		})
	}
}
