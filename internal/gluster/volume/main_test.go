//go:build e2e && linux

package volume_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
)

const mib = 1 << 20

func TestMain(m *testing.M) { glustertest.Main(m) }

var must = expect.NoError

func newPool(t *testing.T, kind v1alpha1.PoolType, bricks int) (*glustertest.Pool, volume.Store) {
	t.Helper()
	spec := glustertest.Spec(kind, bricks)
	spec.Options = map[string]string{"cluster.heal-timeout": "5"}
	pool := glustertest.NewPool(t, spec)
	return pool, mount(t, pool, volume.LayoutOf(&spec).MountFlags()...)
}

func mount(t *testing.T, pool *glustertest.Pool, flags ...string) volume.Store {
	t.Helper()
	return volume.Store{Root: pool.Mount(t, flags...), Layout: volume.LayoutOf(&pool.Object.Spec)}
}

func create(t *testing.T, store volume.Store, name string, kind volume.Kind, size int64) volume.Record {
	t.Helper()
	record, err := store.Create(volume.Record{Name: name, Kind: kind, SizeBytes: size}, nil)
	must(t, err)
	return record
}

func random(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func writeAt(path string, data []byte, offset int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Sync(), file.Close())
}

func expectAt(t *testing.T, path string, want []byte, offset int64) {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	got := make([]byte, len(want))
	if _, err := file.ReadAt(got, offset); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s differs at %d (error %v)", path, offset, err)
	}
}
