// Package agent publishes one node's disks and CPUs in its StorageNode. It runs on every
// node, so it keeps no cache of the cluster and only reads the disks.
package agent

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/hardware/smart"
	"github.com/stowage-dev/stowage/internal/ownnode"
	"github.com/stowage-dev/stowage/internal/settings"
)

// NodeVariable tells the agent the name of its Node.
const NodeVariable = "NODE_NAME"

// Options say which node to publish, and how briskly.
type Options struct {
	Node string
	Host hardware.Host
	// Interval is the time between scans, and Patience how long a disk has to
	// answer. Together they bound how late a change can show.
	Interval, Patience time.Duration
	Health             HealthOptions
	// KubeletDir is where the settings say that the kubelet keeps its files.
	KubeletDir string
}

// Run is the agent role.
func Run(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("agent", pflag.ContinueOnError)
	node := flags.String("node", os.Getenv(NodeVariable), "name of this Node")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if *node == "" {
		return errors.New("the agent needs its Node's name in --node or $" + NodeVariable)
	}
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	// The runtime's memory grows with the processors it uses, and a storage node may have hundreds.
	runtime.GOMAXPROCS(2)
	debug.SetGCPercent(50)
	return Start(ctx, cfg, Options{
		Node:       *node,
		Host:       hardware.Local(settings.AllowedDevices()),
		Interval:   time.Second,
		Patience:   3 * time.Second,
		Health:     HealthOptions{Read: smart.Read, Interval: time.Hour, Rest: time.Minute, Patience: 30 * time.Second},
		KubeletDir: os.Getenv(settings.KubeletDirVariable),
	})
}

// Start publishes the node's disks until ctx ends.
func Start(ctx context.Context, cfg *rest.Config, options Options) error {
	c, err := ownnode.Connect(cfg)
	if err != nil {
		return err
	}
	volumes := &localVolumes{client: c, node: options.Node, listed: make(chan struct{})}
	longestPause := 10 * options.Interval
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { ownnode.Persist(ctx, "follow the PersistentVolumes", longestPause, volumes.follow) })

	// Until the volumes are known, a disk that one of them owns would look free.
	select {
	case <-volumes.listed:
	case <-ctx.Done():
		return nil
	}
	p := &publisher{Options: options, client: c, volumes: volumes, scanner: hardware.NewScanner(options.Host, options.Patience)}
	p.health = newHealthWatch(options.Health, options.Host)
	ownnode.Persist(ctx, "publish the disks", longestPause, p.follow)
	return nil
}
