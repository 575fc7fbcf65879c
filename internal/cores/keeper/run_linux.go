package keeper

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ownnode"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Options say which node to keep, and where its parts are.
type Options struct {
	Node string
	// Namespace is Stowage's, the only one in which a pod counts as a brick.
	Namespace string
	// Root has the host's proc, sys and dev at its top.
	Root string
	// KubeletDir and PluginDir have the same paths as on the host.
	KubeletDir, PluginDir string
	// Program is this binary, which CMK's pods get as cmk.
	Program string
	// Interval is the time between audits.
	Interval time.Duration
}

// Run is the keeper role.
func Run(ctx context.Context, args []string) error {
	options := Options{Root: "/", PluginDir: PluginDir, Program: settings.Binary, Interval: 2 * time.Second}
	flags := pflag.NewFlagSet("keeper", pflag.ContinueOnError)
	flags.StringVar(&options.Node, "node", "", "name of this Node")
	flags.StringVar(&options.Namespace, "namespace", settings.Default().Namespace, "namespace that Stowage is installed in")
	flags.StringVar(&options.KubeletDir, "kubelet-dir", settings.Default().KubeletDir, "the kubelet's folder")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if options.Node == "" {
		return errors.New("the core keeper needs its Node's name in --node")
	}
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	// The runtime's memory grows with the processors it uses, and a storage node may have hundreds.
	runtime.GOMAXPROCS(2)
	debug.SetGCPercent(50)
	return Start(ctx, cfg, options)
}

// Start keeps the node until ctx ends. No pass waits for the API server.
func Start(ctx context.Context, cfg *rest.Config, options Options) error {
	k := newKeeper(options)
	defer k.stop()
	server, err := newMessenger(cfg, options.Node, k.wake)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { ownnode.Persist(ctx, "follow the StorageNode", 2*options.Interval, server.follow) })

	var last v1alpha1.NodeCores
	for {
		if wanted := server.orders(); wanted.Assignment != nil {
			k.wanted = wanted
		}
		pause := options.Interval
		if report := k.pass(ctx); report != nil && ctx.Err() == nil {
			server.send(report)
			logNews(&last, report)
			if k.ledger.hasJustMoved(time.Now()) {
				pause = settling
			}
			last = *report
		}
		passed := time.Now()
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		case <-k.woken:
			// One pass for a burst, and few while holders come and go: each competes with the hooks.
			time.Sleep(max(settling/4, pause/3-time.Since(passed)))
		}
	}
}

func logNews(last, report *v1alpha1.NodeCores) {
	if report.State != last.State || report.Message != last.Message {
		slog.Info("the state of the cores has changed", "state", report.State, "detail", report.Message)
	}
	if found := report.Drift.Found - last.Drift.Found; found > 0 {
		slog.Warn("found containers on the wrong CPUs", "count", found, "last", report.Drift.Last)
	}
}
