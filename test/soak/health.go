//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rig"
)

// heal waits until every copy is good again, so that another node may be hurt.
func (s *soak) heal(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return s.healCeph(ctx) })
	group.Go(func() error { return s.healPool(ctx, replicated) })
	group.Go(func() error { return s.healDispersed(ctx) })
	err := errors.Join(group.Wait(), s.recoverWriters(ctx))
	for _, w := range s.writers {
		s.takeFailures(w, "healing")
		w.excused = false
	}
	return err
}

func (s *soak) healPool(ctx context.Context, name string) error {
	return s.stowage(ctx, "pool", "heal", name, "--wait")
}

// A Disperse directory heals only while nothing is added to it.
func (s *soak) healDispersed(ctx context.Context) error {
	for _, w := range s.writers {
		if w.volume != nil && w.volume.pool == dispersed {
			w.stop()
			defer w.start(ctx, s.rig)
		}
	}
	return s.healPool(ctx, dispersed)
}

func (s *soak) healCeph(ctx context.Context) error {
	err := s.await(ctx, "Ceph's daemons", func(ctx context.Context) error {
		var status struct {
			Quorum []int
			MgrMap struct{ Available bool }
			OSDMap struct {
				All int `json:"num_osds"`
				Up  int `json:"num_up_osds"`
			}
		}
		err := s.rig.CephJSON(ctx, &status, "status")
		if err == nil && (len(status.Quorum) < 3 || !status.MgrMap.Available || status.OSDMap.Up < status.OSDMap.All) {
			return fmt.Errorf("they are %+v", status)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.rig.AwaitClean(ctx)
}

// settle waits until everything calls itself healthy.
func (s *soak) settle(ctx context.Context) error {
	err := errors.Join(
		s.await(ctx, "Stowage's pods", s.podsAreReady),
		s.await(ctx, "Ceph's health", s.cephIsHealthy),
		s.await(ctx, "ended processes to be reaped", s.noZombies),
		s.kubectl(ctx, "wait", "drivegroups,storagepools", "--all", "--for=condition=Ready", "--timeout="+rig.Patience.String()),
		s.rig.AwaitRook(ctx), s.checkInventory(ctx))
	if err == nil {
		s.Settled()
	}
	return err
}

func (s *soak) cephIsHealthy(ctx context.Context) error {
	var health struct {
		Checks map[string]struct{ Severity string }
	}
	err := s.rig.CephJSON(ctx, &health, "health")
	// Ceph remembers slow heartbeats for a quarter of an hour.
	delete(health.Checks, "OSD_SLOW_PING_TIME_BACK")
	delete(health.Checks, "OSD_SLOW_PING_TIME_FRONT")
	if len(health.Checks) > 0 {
		return fmt.Errorf("it warns of %v", health.Checks)
	}
	return err
}

func (s *soak) podsAreReady(ctx context.Context) error {
	var pods corev1.PodList
	err := s.rig.Client.List(ctx, &pods, client.InNamespace(home))
	for _, pod := range pods.Items {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && (!ready || pod.DeletionTimestamp != nil) {
			return fmt.Errorf("%s is not ready", pod.Name)
		}
	}
	return err
}
