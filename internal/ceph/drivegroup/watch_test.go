package drivegroup_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/kube"
)

func TestTheWatchesDriveTheController(t *testing.T) {
	b := newBed(t, "{}")
	mgr, err := manager.New(server.Config, manager.Options{
		Scheme: kube.Scheme(), Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	b.must(err)
	b.must((&drivegroup.Reconciler{Live: b.c, Now: time.Now}).Register(mgr))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := mgr.Start(ctx); err != nil {
			t.Error(err)
		}
	})
	defer running.Wait()
	defer stop()
	await := func(osds int32) {
		t.Helper()
		b.must(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
			b.answer()
			b.prepare()
			return b.group("bulk").Status.RunningOSDs == osds, nil
		}))
	}
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	await(1)
	b.plug("n1", hdd("sdc", "b"))
	await(2)
	if ids := b.group("bulk").Status.Hosts[0].OSDs; !slices.Equal(ids, []int32{0, 1}) {
		t.Errorf("OSDs %v, want 0 and 1", ids)
	}
}
