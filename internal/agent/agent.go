// Package agent publishes one node's disks and CPUs in its StorageNode. It runs on every
// node, so it keeps no cache of the cluster and only reads the disks.
package agent

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/hardware/smart"
	"github.com/stowage-dev/stowage/internal/kube"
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
	c, err := connect(cfg)
	if err != nil {
		return err
	}
	volumes := &localVolumes{client: c, node: options.Node, listed: make(chan struct{})}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { persist(ctx, "follow the PersistentVolumes", volumes.follow) })

	// Until the volumes are known, a disk that one of them owns would look free.
	select {
	case <-volumes.listed:
	case <-ctx.Done():
		return nil
	}
	p := &publisher{Options: options, client: c, volumes: volumes, scanner: hardware.NewScanner(options.Host, options.Patience)}
	p.health = newHealthWatch(options.Health, options.Host)
	persist(ctx, "publish the disks", p.follow)
	return nil
}

// connect spares the memory and the requests of discovery, since the agent's three kinds are known.
func connect(cfg *rest.Config) (client.WithWatch, error) {
	scheme := kuberuntime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("StorageNode"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), meta.RESTScopeRoot)
	return client.NewWithWatch(cfg, client.Options{Scheme: scheme, Mapper: mapper, FieldOwner: kube.FieldManager})
}

// persist runs work again whenever it returns, and backs off while it keeps failing at once.
func persist(ctx context.Context, what string, work func(context.Context) error) {
	const first, longest = 100 * time.Millisecond, 10 * time.Second
	for pause := first; ; pause = min(2*pause, longest) {
		began := time.Now()
		err := work(ctx)
		if err == nil || apierrors.IsConflict(err) || time.Since(began) > longest {
			pause = first
		}
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			slog.Error("cannot "+what+"; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 1)):
		}
	}
}
