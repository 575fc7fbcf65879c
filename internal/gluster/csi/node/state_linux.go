package node

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/stowage-dev/stowage/internal/gluster/durable"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// attachment is an image on this node. It is saved before each step that it would have to undo.
type attachment struct {
	Pool       string      `json:"pool"`
	Name       string      `json:"name"`
	Kind       volume.Kind `json:"kind"`
	Generation int         `json:"generation"`
	// HolderUID is the Node's UID when the image was taken.
	HolderUID string `json:"holderUID"`
	// PoolDevice tells the FUSE client that the image was opened through from its successors.
	PoolDevice uint64 `json:"poolDevice"`
	Loop       int    `json:"loop"`
	Staging    string `json:"staging"`
	// Ext4Errors is the count of errors that an ext4 file system had when it was mounted.
	Ext4Errors string `json:"ext4Errors,omitempty"`
}

func (a attachment) id() string { return volume.ID{Pool: a.Pool, Name: a.Name}.String() }

// publication is a volume in one pod.
type publication struct {
	Pool   string      `json:"pool"`
	Name   string      `json:"name"`
	Kind   volume.Kind `json:"kind"`
	Target string      `json:"target"`
	// Flags are those of the bind mount.
	Flags uintptr `json:"flags"`
	Pod   Pod     `json:"pod"`
	// Reported is the device of the last dead mount that the pod was told of.
	Reported uint64 `json:"reported,omitempty"`
}

func (p publication) id() string { return volume.ID{Pool: p.Pool, Name: p.Name}.String() }

// Pod is a user of a volume.
type Pod struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// ledger is a folder with a file for each key, which outlives the plugin and the node's power.
type ledger[T any] struct{ dir string }

func (d Dirs) attachments() ledger[attachment] {
	return ledger[attachment]{filepath.Join(d.State(), "attached")}
}

func (d Dirs) publications() ledger[publication] {
	return ledger[publication]{filepath.Join(d.State(), "published")}
}

func (l ledger[T]) path(key string) string {
	return filepath.Join(l.dir, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(key))))
}

func (l ledger[T]) get(key string) (entry T, found bool, err error) { return l.read(l.path(key)) }

func (ledger[T]) read(path string) (entry T, found bool, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return entry, false, ignoreAbsent(err)
	}
	if err := json.Unmarshal(text, &entry); err != nil {
		return entry, false, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return entry, true, nil
}

// all returns the entries that can be read, along with the failures of the others.
func (l ledger[T]) all() (entries []T, failures error) {
	files, err := os.ReadDir(l.dir)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		entry, found, err := l.read(filepath.Join(l.dir, file.Name()))
		if failures = errors.Join(failures, err); found {
			entries = append(entries, entry)
		}
	}
	return entries, errors.Join(failures, ignoreAbsent(err))
}

func (l ledger[T]) put(key string, entry T) error {
	text, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	return durable.Replace(l.path(key), text)
}

func (l ledger[T]) remove(key string) error { return ignoreAbsent(os.Remove(l.path(key))) }

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Users names the pods, and the images not yet let go, that need a pool's mount on this node.
func (d Dirs) Users(pool string) ([]string, error) {
	published, err := d.publications().all()
	attached, attachedErr := d.attachments().all()
	var users []string
	for _, p := range published {
		if p.Pool == pool {
			users = append(users, "pod "+p.Pod.String())
		}
	}
	for _, a := range attached {
		if a.Pool == pool {
			users = append(users, "volume "+a.id())
		}
	}
	slices.Sort(users)
	return slices.Compact(users), errors.Join(err, attachedErr)
}
