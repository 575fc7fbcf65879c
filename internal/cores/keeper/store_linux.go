package keeper

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// orders are all that the keeper needs of its StorageNode.
type orders struct {
	Assignment *v1alpha1.CoreAssignment   `json:"assignment"`
	Topology   v1alpha1.Topology          `json:"topology"`
	Overrides  v1alpha1.HardwareOverrides `json:"overrides"`
}

// store is the keeper's folder on the host. It lets a keeper start without the API server.
type store struct{ dir string }

const ordersFile = "in-force.json"

// load returns orders without an assignment if none were saved.
func (s store) load() (saved orders, err error) {
	text, err := os.ReadFile(filepath.Join(s.dir, ordersFile))
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	} else if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(text, &saved); err != nil {
		return orders{}, err
	}
	return saved, nil
}

// used tells whether a keeper may have confined containers here.
func (s store) used() bool {
	_, err := os.Stat(s.dir)
	return !errors.Is(err, fs.ErrNotExist)
}

// prepare makes what containers will mount. It copies program if that is given.
func (s store) prepare(program string) error {
	for _, dir := range []string{poolsDir, binDir} {
		if err := os.MkdirAll(filepath.Join(s.dir, dir), 0o755); err != nil { //nolint:gosec // containers of any user read it
			return err
		}
	}
	if program == "" {
		return nil
	}
	source, err := os.Open(program)
	if err != nil {
		return err
	}
	defer source.Close()
	return s.replace(path.Join(binDir, "cmk"), source, 0o755)
}

func (s store) save(o orders) error {
	pools := o.Assignment.DeepCopy()
	pools.CephNamespaces = nil
	return errors.Join(s.saveJSON(ordersFile, o), s.saveJSON(path.Join(poolsDir, path.Base(v1alpha1.CoresFile)), pools))
}

func (s store) saveJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.replace(name, bytes.NewReader(append(text, '\n')), 0o644)
}

// replace shows a reader the old file or the new one, also after a power cut.
func (s store) replace(name string, content io.Reader, mode fs.FileMode) error {
	file, err := os.Create(filepath.Join(s.dir, "next"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(s.dir, name))
}

// clear also removes the sockets that a killed keeper left beside the folder.
func (s store) clear() error {
	sockets, err := filepath.Glob(filepath.Join(filepath.Dir(s.dir), "stowage-*-cores.sock"))
	for _, socket := range sockets {
		err = errors.Join(err, os.Remove(socket))
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}
