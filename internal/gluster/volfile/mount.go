package volfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// SecretDir is where a pod mounts a pool's Secret. Volfiles name the certificates there.
const SecretDir = "/etc/stowage/pool" //nolint:gosec // a folder

// The keys of a pool's client Secret.
const (
	// ClientKey is the client's volfile, with the pool's password in it.
	ClientKey = "client.vol"
	// ExternalKey stands in for ClientKey in an External pool, and holds spec.external as JSON.
	ExternalKey = "external.json"

	CertificateKey = "tls.crt"
	PrivateKeyKey  = "tls.key"
	AuthorityKey   = "ca.crt"
)

// MountArgs returns the arguments that tell glusterfs which pool to mount, given the folder of the pool's client Secret.
func MountArgs(dir, pool string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(dir, ExternalKey))
	if errors.Is(err, fs.ErrNotExist) {
		return []string{"--volfile=" + filepath.Join(dir, ClientKey), "--volfile-id=" + pool}, nil
	} else if err != nil {
		return nil, err
	}
	var external v1alpha1.ExternalVolume
	if err := json.Unmarshal(text, &external); err != nil {
		return nil, fmt.Errorf("read %s of pool %s: %w", ExternalKey, pool, err)
	}
	args := []string{"--volfile-id=" + external.Volume, "--volfile-server-port=" + strconv.Itoa(int(external.Port))}
	for _, host := range external.Hosts {
		args = append(args, "--volfile-server="+host)
	}
	for _, option := range external.MountOptions {
		args = append(args, "--"+option)
	}
	return args, nil
}
