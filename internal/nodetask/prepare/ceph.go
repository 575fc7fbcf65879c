//go:build linux

package prepare

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// cluster is Ceph, as the user that may add OSDs sees it.
type cluster struct {
	osd                     nodetask.OSD
	config, keyFile, folder string
}

func connect(osd nodetask.OSD, secretDir, scratch string) (*cluster, error) {
	monitors, err := os.ReadFile(filepath.Join(secretDir, nodetask.SecretMonitors))
	if err != nil {
		return nil, fmt.Errorf("read the monitors' addresses: %w", err)
	}
	c := &cluster{osd: osd, config: filepath.Join(scratch, "ceph.conf"), keyFile: filepath.Join(secretDir, nodetask.SecretBootstrapKey), folder: scratch}
	// The fsid is left for the monitors to tell, since a client that expects another would only time out.
	config := fmt.Sprintf("[global]\nmon_host = %s\nkeyring = /dev/null\nlog_to_file = false\n", strings.Join(strings.Fields(string(monitors)), " "))
	return c, os.WriteFile(c.config, []byte(config), 0o600)
}

func (c *cluster) run(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	connection := []string{"--conf", c.config, "--name", "client." + client.Bootstrap.Name, "--keyfile", c.keyFile, "--connect-timeout", "60", "--format", "json"}
	return program.Run(ctx, stdin, "ceph", append(args, connection...)...)
}

// idState is what has become of the OSD's number.
type idState int

const (
	// vacant: destroyed, or purged since.
	vacant idState = iota
	// registered: an earlier run took it, and the OSD has never started.
	registered
	// started: the new OSD has been in service.
	started
)

func (c *cluster) state(ctx context.Context, old nodetask.OSD) (idState, error) {
	out, err := c.run(ctx, "", "osd", "dump")
	if err != nil {
		return 0, err
	}
	var dump client.OSDMap
	if err := json.Unmarshal(out, &dump); err != nil {
		return 0, fmt.Errorf("read the OSD map: %w", err)
	}
	return stateIn(&dump, old, c.osd)
}

func stateIn(m *client.OSDMap, old, osd nodetask.OSD) (idState, error) {
	if m.FSID != osd.ClusterFSID {
		return 0, fmt.Errorf("the monitors are those of cluster %s, and %s belongs to %s", m.FSID, old, old.ClusterFSID)
	}
	state := vacant
	for _, entry := range m.OSDs {
		switch {
		case entry.Destroyed():
		case entry.UUID == old.UUID:
			return 0, fmt.Errorf("osd.%d (%s) has not been destroyed", entry.ID, old.UUID)
		case entry.ID != osd.ID:
		case entry.UUID != osd.UUID:
			return 0, fmt.Errorf("the id of %s now belongs to another OSD, %s", old, entry.UUID)
		case slices.Contains(entry.State, "new") && !slices.Contains(entry.State, "up"):
			state = registered
		default:
			state = started
		}
	}
	return state, nil
}

// secrets is the input of `ceph osd new`.
type secrets struct {
	Cephx       string `json:"cephx_secret"`
	Lockbox     string `json:"cephx_lockbox_secret,omitempty"`
	DMCrypt     string `json:"dmcrypt_key,omitempty"`
	DeviceClass string `json:"crush_device_class,omitempty"`
}

func newSecrets(ctx context.Context, request nodetask.Prepare) (keys secrets, err error) {
	keys.DeviceClass = request.DeviceClass
	if keys.Cephx, err = newCephxKey(ctx); err != nil || !request.Encrypted {
		return keys, err
	}
	passphrase := make([]byte, 128)
	rand.Read(passphrase)
	keys.DMCrypt = base64.StdEncoding.EncodeToString(passphrase)
	keys.Lockbox, err = newCephxKey(ctx)
	return keys, err
}

// newCephxKey asks the cluster's own image, which knows the type of key that its version wants.
func newCephxKey(ctx context.Context) (string, error) {
	out, err := program.Run(ctx, "", "ceph-authtool", "--gen-print-key")
	return strings.TrimSpace(string(out)), err
}

// register takes the id. Ceph refuses if it is no longer vacant.
func (c *cluster) register(ctx context.Context, keys secrets, state idState) error {
	id := strconv.Itoa(int(c.osd.ID))
	if state == registered {
		// The earlier run's keys died with it. Ceph allows this only for an OSD that has never started.
		if _, err := c.run(ctx, "", "osd", "purge-new", id, "--yes-i-really-mean-it"); err != nil {
			return err
		}
	}
	input, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	_, err = c.run(ctx, string(input), "osd", "new", c.osd.UUID, id, "--in-file", "-")
	return err
}

// format writes BlueStore. It runs as the new OSD, and so gets the cluster's settings from the monitors.
func (c *cluster) format(ctx context.Context, keys secrets, devices map[string]string) error {
	data, keyFile := filepath.Join(c.folder, "osd"), filepath.Join(c.folder, "osd-key")
	if err := errors.Join(os.Mkdir(data, 0o700), os.WriteFile(keyFile, []byte(keys.Cephx), 0o600)); err != nil {
		return err
	}
	args := []string{
		"--mkfs", "--id=" + strconv.Itoa(int(c.osd.ID)), "--conf", c.config, "--keyfile", keyFile, "--fsid", c.osd.ClusterFSID,
		"--osd-objectstore", "bluestore", "--osd-uuid", c.osd.UUID, "--osd-data", data, "--run-dir", c.folder,
		"--bluestore-block-path", devices[roleBlock],
	}
	for _, role := range []string{roleDB, roleWAL} {
		if device, ok := devices[role]; ok {
			args = append(args, "--bluestore-block-"+role+"-path", device)
		}
	}
	_, err := program.Run(ctx, "", "ceph-osd", args...)
	return err
}
