// Package brick is the role that serves one brick of a pool, with its heal daemon.
//
// A brick never decides by itself that blank storage may be formatted or stamped:
// an empty brick that joins its set can erase the good copies. It reports what it
// finds, and the operator orders the stamp once: while the pool is being made,
// or after the good copies have been marked.
package brick

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// What a brick's pod has.
const (
	// Port serves Gluster's clients. It is not 24007, which a client takes for glusterd's and never speaks TLS to.
	Port = 24009
	// ControlPort serves reports, orders and the readiness probe.
	ControlPort = 24006
	// StorageDir is where the path, the claim or the disk is mounted.
	StorageDir = "/storage"
)

// The keys of a brick's Secret, beside the certificates. A brick outlives upgrades
// of the operator, so these and the fields of Config keep their meaning.
const (
	configKey   = "brick.json"
	serverKey   = "brick.vol"
	healKey     = "heal.vol"
	healInfoKey = "heal-info.vol"
)

// Config tells a brick what it is.
type Config struct {
	Stamp Stamp `json:"stamp"`
	// Dir is where the storage is mounted.
	Dir string `json:"dir"`
	// DiskID names a disk for the brick to mount at Dir.
	DiskID      string `json:"diskID,omitempty"`
	Port        int    `json:"port"`
	ControlPort int    `json:"controlPort"`
	TLS         bool   `json:"tls,omitempty"`
	// FileSystemUUID is that of a disk which came with its brick.
	FileSystemUUID string `json:"fileSystemUUID,omitempty"`
	// OrderKey signs the operator's orders.
	OrderKey string `json:"orderKey"`
	// Peers has the control address of each other brick of the set.
	Peers map[int]string `json:"peers,omitempty"`
	// Joining lets what an earlier generation has left count as blank.
	Joining bool `json:"joining,omitempty"`
}

// NewConfig describes a brick, or the tiebreaker, as it runs in a pod.
func NewConfig(volume volfile.Volume, index int, diskID, orderKey string) Config {
	stamp := Stamp{
		Pool: volume.Name, VolumeID: volume.ID, Index: index, Type: volume.Spec.Type,
		Bricks: len(volume.Spec.Bricks), SetSize: volume.Spec.SetSize(), Tiebreaker: volume.Spec.Tiebreaker != nil,
	}
	if volume.Spec.Disperse != nil {
		stamp.Redundancy = int(volume.Spec.Disperse.Redundancy)
	}
	if stamp.Use = useVolumes; volume.Spec.SingleVolume {
		stamp.Use = useSingle
	}
	peers := map[int]string{}
	for peer, endpoint := range volume.Endpoints {
		if min(peer, index) >= 0 && peer != index && peer/stamp.SetSize == index/stamp.SetSize {
			peers[peer] = net.JoinHostPort(endpoint.Address, strconv.Itoa(ControlPort))
		}
	}
	config := Config{
		Stamp: stamp, Peers: peers, Dir: StorageDir, DiskID: diskID, OrderKey: orderKey,
		Port: volume.Endpoints[index].Port, ControlPort: ControlPort, TLS: volume.Spec.TLS,
	}
	if index != volfile.Tiebreaker {
		config.FileSystemUUID = volume.Spec.Bricks[index].FileSystemUUID
	}
	return config
}

// Root is the directory that Gluster serves. It is where Kadalu has it.
func (c Config) Root() string {
	if c.DiskID != "" {
		return filepath.Join(c.Dir, "brick")
	}
	return filepath.Join(c.Dir, "data", "brick")
}

// Files returns the brick's Secret without its certificates, for mounting at secretDir.
func (c Config) Files(volume volfile.Volume, secretDir string) (map[string][]byte, error) {
	config, err := json.Marshal(c)
	files := map[string][]byte{configKey: config, serverKey: volume.Brick(c.Stamp.Index, c.Root(), secretDir)}
	if c.heals() {
		set := c.Stamp.Index / c.Stamp.SetSize
		files[healKey], files[healInfoKey] = volume.Heal(set, secretDir), volume.HealInfo(set, secretDir)
	}
	return files, err
}

func (c Config) heals() bool {
	return c.Stamp.Type != v1alpha1.PoolReplica1 && c.Stamp.Index != volfile.Tiebreaker
}

func loadConfig(secretDir string) (Config, error) {
	var config Config
	text, err := os.ReadFile(filepath.Join(secretDir, configKey))
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	if err != nil {
		return Config{}, fmt.Errorf("read the brick's Secret: %w", err)
	}
	return config, nil
}
