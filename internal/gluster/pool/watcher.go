package pool

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
)

const (
	reportPatience = 5 * time.Second
	orderPatience  = 5 * time.Minute
)

// Bricks reaches running bricks. brick.Control is the real one.
type Bricks interface {
	Report(ctx context.Context, address string) (brick.Report, error)
	Order(ctx context.Context, address string, order brick.Order, key, nonce string) error
}

// Sighting is one member's pod, which may be nil, and what it said.
type Sighting struct {
	Member Member
	Pod    *corev1.Pod
	Report brick.Report
}

func (s *Sighting) address() string {
	return net.JoinHostPort(s.Pod.Status.PodIP, strconv.Itoa(brick.ControlPort))
}

// Watcher talks to the members of pools.
type Watcher struct {
	// Live must not read from a cache.
	Live client.Reader
	// Namespace is Stowage's own.
	Namespace string
	Bricks    Bricks
}

func (w Watcher) listPods(ctx context.Context, pool *v1alpha1.StoragePool) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := w.Live.List(ctx, &pods, client.InNamespace(w.Namespace), client.MatchingLabels(objects{pool: pool}.pods(nil)))
	return pods.Items, err
}

// Look asks every member at once. The keys are their indexes.
func (w Watcher) Look(ctx context.Context, pool *v1alpha1.StoragePool) (map[int]*Sighting, error) {
	pods, err := w.listPods(ctx, pool)
	if err != nil {
		return nil, err
	}
	all := map[int]*Sighting{}
	var asking sync.WaitGroup
	for _, m := range Members(pool) {
		seen := &Sighting{Member: m}
		for i := range pods {
			if pods[i].Name == m.PodName() {
				seen.Pod = &pods[i]
			}
		}
		all[m.Index] = seen
		asking.Go(func() { seen.Report = w.ask(ctx, pool, seen) })
	}
	asking.Wait()
	return all, nil
}

// Order has a member carry out an order, if it is still the process that was seen.
func (w Watcher) Order(ctx context.Context, pool *v1alpha1.StoragePool, seen *Sighting, order brick.Order) error {
	var secret corev1.Secret
	if err := w.Live.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: objects{pool: pool}.credentialsName()}, &secret); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, orderPatience)
	defer cancel()
	if err := w.Bricks.Order(ctx, seen.address(), order, credentials.Set(secret.Data).OrderKey(), seen.Report.Nonce); err != nil {
		return fmt.Errorf("%s %s: %w", order, seen.Member, err)
	}
	return nil
}

func (w Watcher) ask(ctx context.Context, pool *v1alpha1.StoragePool, seen *Sighting) brick.Report {
	down := func(message string) brick.Report { return brick.Report{State: v1alpha1.BrickDown, Message: message} }
	if seen.Pod == nil && seen.Member.Status.Stopped {
		return down("it is kept stopped until `stowage pool replace-brick` has replaced it")
	}
	if trouble := podTrouble(seen.Pod); trouble != "" {
		return down(trouble)
	}
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	report, err := w.Bricks.Report(ctx, seen.address())
	switch {
	case err != nil:
		return down(fmt.Sprintf("pod %s does not answer on port %d", seen.Pod.Name, brick.ControlPort))
	case report.VolumeID != pool.Status.VolumeID || report.Index != seen.Member.Index:
		return down(fmt.Sprintf("another brick answers at the address of pod %s; delete that pod", seen.Pod.Name))
	case report.Generation < seen.Member.Status.Generation:
		return down(fmt.Sprintf("pod %s has not learnt of its replacement yet", seen.Pod.Name))
	}
	return report
}

// podTrouble says why a pod cannot be serving, or nothing.
func podTrouble(pod *corev1.Pod) string {
	switch {
	case pod == nil:
		return "it has no pod yet"
	case pod.DeletionTimestamp != nil:
		return "its pod is stopping"
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "its pod cannot be scheduled: " + condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSuffix("its pod waits: "+waiting.Reason+": "+waiting.Message, ": ")
		}
	}
	if pod.Status.PodIP == "" {
		return "its pod is starting"
	}
	return ""
}
