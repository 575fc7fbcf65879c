// Package operator runs Stowage's controllers in one leader-elected process.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/metrics"
	"github.com/stowage-dev/stowage/internal/settings"
)

// LeaseName is the lease that elects the one working operator.
const LeaseName = "stowage-operator"

// HealthPort serves /healthz and /readyz.
const HealthPort = 8081

// Run is the operator role.
func Run(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("operator", pflag.ContinueOnError)
	namespace := flags.String("namespace", settings.Default().Namespace, "namespace that Stowage is installed in")
	if err := flags.Parse(args); err != nil {
		return err
	}
	// The heap is mostly the cache, which lasts. By default as much again would be garbage.
	debug.SetGCPercent(50)
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	scrapes, err := metrics.Listen(ctx)
	if err != nil {
		return err
	}
	return Start(ctx, cfg, *namespace, fmt.Sprintf(":%d", HealthPort), WithMetrics(scrapes))
}

// An Option adds to what the operator runs.
type Option func(manager.Manager) error

// WithMetrics answers Prometheus on a listener.
func WithMetrics(listener net.Listener) Option {
	return func(mgr manager.Manager) error { return metrics.Serve(mgr, listener, metrics.Operator(mgr.GetCache())) }
}

// Start runs the controllers until ctx ends. An empty healthAddress serves no probes.
func Start(ctx context.Context, cfg *rest.Config, namespace, healthAddress string, options ...Option) error {
	// The manager's cache says where to look. What changes a disk is checked against a live read.
	live, err := client.New(cfg, client.Options{Scheme: kube.Scheme(), FieldOwner: kube.FieldManager})
	if err != nil {
		return err
	}
	installed, err := settings.Load(ctx, live, namespace)
	if err != nil {
		return err
	}
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:                        live.Scheme(),
		Cache:                         cacheOptions(namespace),
		LeaderElection:                true,
		LeaderElectionID:              LeaseName,
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        healthAddress,
		Metrics:                       metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		pruneStorageNodes(mgr, live),
		addPoolController(mgr, live, installed),
		addDriverController(mgr, live, installed),
		addCoreController(mgr, live, installed),
		mgr.Add(whenRookIsInstalled(mgr, func() error { return addCephControllers(mgr, live, installed) })),
	); err != nil {
		return err
	}
	for _, option := range options {
		if err := option(mgr); err != nil {
			return err
		}
	}
	return mgr.Start(ctx)
}
