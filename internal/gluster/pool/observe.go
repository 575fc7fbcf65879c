package pool

import (
	"cmp"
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
)

const (
	reportPatience = 5 * time.Second
	maxMessage     = 2048
)

// Bricks reaches running bricks. brick.Control is the real one.
type Bricks interface {
	Report(ctx context.Context, address string) (brick.Report, error)
	Order(ctx context.Context, address string, order brick.Order, key, nonce string) error
}

// sighting is one member's pod, which may be nil, and what it said.
type sighting struct {
	pod    *corev1.Pod
	report brick.Report
}

func (s sighting) address() string {
	return net.JoinHostPort(s.pod.Status.PodIP, strconv.Itoa(brick.ControlPort))
}

func (p *pass) listPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := p.Live.List(ctx, &pods, client.InNamespace(p.Settings.Namespace), client.MatchingLabels(p.objects.pods(nil)))
	return pods.Items, err
}

// observe asks every member at once, and puts the answers into the status.
func (p *pass) observe(ctx context.Context) error {
	pods, err := p.listPods(ctx)
	if err != nil {
		return err
	}
	members := Members(p.pool)
	var asking sync.WaitGroup
	for _, m := range members {
		seen := &sighting{}
		for i := range pods {
			if pods[i].Name == m.PodName() {
				seen.pod = &pods[i]
			}
		}
		p.seen[m.Index] = seen
		asking.Go(func() { seen.report = p.ask(ctx, m, *seen) })
	}
	asking.Wait()
	for _, m := range members {
		p.record(m, *p.seen[m.Index])
	}
	sumUp(&p.pool.Spec, &p.pool.Status, !p.offered)
	return nil
}

func (p *pass) ask(ctx context.Context, m Member, seen sighting) brick.Report {
	down := func(message string) brick.Report { return brick.Report{State: v1alpha1.BrickDown, Message: message} }
	if trouble := podTrouble(seen.pod); trouble != "" {
		return down(trouble)
	}
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	report, err := p.Bricks.Report(ctx, seen.address())
	switch {
	case err != nil:
		return down(fmt.Sprintf("pod %s does not answer on port %d", seen.pod.Name, brick.ControlPort))
	case report.VolumeID != p.pool.Status.VolumeID || report.Index != m.Index:
		return down(fmt.Sprintf("another brick answers at the address of pod %s; delete that pod", seen.pod.Name))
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

func (p *pass) record(m Member, seen sighting) {
	status, report := m.Status, seen.report
	status.State, status.Message = report.State, report.Message
	status.Stamped = status.Stamped || report.Stamped
	switch {
	case p.unfit[m.Index] != "" && !report.Stamped:
		status.State, status.Message = v1alpha1.BrickRefused, p.unfit[m.Index]
	case report.State != v1alpha1.BrickBlank:
	case p.pool.Spec.VolumeID != "":
		status.State, status.Message = v1alpha1.BrickRefused, "it is empty, and volumeID asks for an old brick; mount its disk, or leave volumeID out for a new pool"
	case status.Stamped || p.offered:
		status.State, status.Message = v1alpha1.BrickRefused, "it is empty but held data before, and serving it could erase the good copies; mount its disk again"
	}
	if len(status.Message) > maxMessage {
		status.Message = strings.ToValidUTF8(status.Message[:maxMessage], "")
	}
	status.Node = cmp.Or(m.Spec.Node, status.Node)
	if seen.pod != nil {
		status.Node = cmp.Or(seen.pod.Spec.NodeName, status.Node)
	}
	status.PendingHeals, status.SplitBrains = report.PendingHeals, report.SplitBrains
	// Free room always drifts, and a pool at rest must cause no writes. A brick that is down keeps its last figures.
	drift := max(status.FreeBytes-report.FreeBytes, report.FreeBytes-status.FreeBytes)
	if report.State == v1alpha1.BrickUp && (status.CapacityBytes != report.CapacityBytes || drift > report.CapacityBytes/200) {
		status.CapacityBytes, status.FreeBytes = report.CapacityBytes, report.FreeBytes
	}
}
