package csi

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/metrics"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

const upkeepInterval = 5 * time.Second

func cacheOptions() cache.Options {
	return cache.Options{
		SyncPeriod:       new(reconcile.Resync),
		NewInformer:      kube.NewPagingInformer,
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         map[client.Object]cache.ByObject{&corev1.Node{}: {Transform: kube.TrimNode}},
	}
}

// runProvisioner is apart from the operator because it mounts pools, and so must be privileged.
func runProvisioner(ctx context.Context, namespace string) error {
	syscall.Umask(0) // saves a round trip to the bricks for each directory volume
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	live, err := client.New(cfg, client.Options{Scheme: kube.Scheme(), FieldOwner: kube.FieldManager})
	if err != nil {
		return err
	}
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:                        live.Scheme(),
		Cache:                         cacheOptions(),
		LeaderElection:                true,
		LeaderElectionID:              provision.LeaseName,
		LeaderElectionNamespace:       namespace,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        fmt.Sprintf(":%d", workload.HealthPort),
		Metrics:                       metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return err
	}
	socket, err := rpc.Listen(filepath.Join(provision.RunDir, "csi.sock"))
	if err != nil {
		return err
	}
	scrapes, err := metrics.Listen(ctx)
	if err != nil {
		return err
	}
	backlog := func(ctx context.Context) (provision.Backlog, error) {
		return provision.CountBacklog(ctx, mgr.GetCache())
	}
	service := &controller.Service{Interval: upkeepInterval}
	spec.RegisterIdentityServer(socket, rpc.Identity{})
	spec.RegisterControllerServer(socket, service)
	if err := errors.Join(
		mgr.AddReadyzCheck("ping", healthz.Ping),
		mgr.Add(manager.RunnableFunc(socket.Run)),
		metrics.Serve(mgr, scrapes, metrics.Provisioner(service.Summaries, backlog)),
		provision.Register(mgr, live, service, provision.Options{Namespace: namespace, RunDir: provision.RunDir}),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
