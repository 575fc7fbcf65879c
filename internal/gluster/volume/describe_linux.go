package volume

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/xattr"
)

// poolAttribute, on the root, has its Description. With the stamps it outlives the cluster.
const poolAttribute = "trusted.stowage.pool"

// Describe keeps a pool's Description on the pool itself. It writes only when that has changed.
func (s Store) Describe(pool *v1alpha1.StoragePool) error {
	text, err := readBounded(s.Root, poolAttribute)
	if err != nil && !xattr.Unset(err) {
		return err
	}
	var have Description
	_ = json.Unmarshal(text, &have) // one that is absent or damaged is written anew
	want := Description{Serial: have.Serial, Spec: *pool.Spec.Portable(), SetStates: pool.Status.SetStates}
	for _, brick := range pool.Status.Bricks {
		want.Generations = append(want.Generations, brick.Generation)
	}
	if equality.Semantic.DeepEqual(have, want) {
		return nil
	}
	want.Serial++
	if text, err = json.Marshal(want); err != nil {
		return err
	}
	return setAttribute(s.Root, poolAttribute, string(text))
}

// BrickContents is what one brick knows of its pool. A brick that missed a heal may be behind.
type BrickContents struct {
	// Pool is nil if the pool was never described.
	Pool    *Description
	Single  bool
	Records []Record
}

// ReadBrick reads a brick's own directory, with no mount. It leaves out a record that is damaged.
func ReadBrick(root string) (contents BrickContents, err error) {
	text, err := readBounded(root, poolAttribute)
	if err == nil {
		err = json.Unmarshal(text, &contents.Pool)
	}
	if err != nil && !xattr.Unset(err) {
		return contents, fmt.Errorf("read the pool's settings: %w", err)
	}
	add := func(dir, name string) bool {
		text, err := readBounded(dir, name)
		if err != nil {
			return false
		}
		record, err := parseRecord(filepath.Base(dir), name, text)
		if err == nil {
			contents.Records = append(contents.Records, record)
		}
		return err == nil
	}
	if contents.Single = add(root, rootRecordAttribute); contents.Single {
		return contents, nil
	}
	entries, err := os.ReadDir(filepath.Join(root, volumesDir))
	if errors.Is(err, fs.ErrNotExist) {
		return contents, nil
	}
	for _, entry := range entries {
		add(filepath.Join(root, volumesDir, entry.Name()), recordAttribute)
	}
	return contents, err
}
