package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/stowage-dev/stowage/internal/bundle/redact"
	"github.com/stowage-dev/stowage/internal/kube"
)

const (
	maxLogBytes = 4 << 20
	// logPatience bounds the wait for a kubelet that is gone.
	logPatience = 30 * time.Second
	logsAtOnce  = 8
)

var errLongLog = fmt.Errorf("its last lines are over %d MiB, and it ends early; use fewer --log-lines", maxLogBytes>>20)

// A log is one run of one container.
type log struct {
	pod       *corev1.Pod
	container string
	previous  bool
}

func (l log) file() string {
	name := l.container
	if l.previous {
		name += ".previous"
	}
	return path.Join("namespaces", l.pod.Namespace, "logs", l.pod.Name, name+".log")
}

func (a *archive) addLogs(ctx context.Context, pods []corev1.Pod) {
	if a.LogLines == 0 {
		return
	}
	core, err := coreclient.NewForConfig(a.Config)
	if a.leaveOut("the logs", err); err != nil {
		return
	}
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(rank(&a), rank(&b)) })
	if extra := len(pods) - a.LogPods; extra > 0 {
		a.leaveOut(fmt.Sprintf("the logs of %d of the %d pods", extra, len(pods)), errors.New("--log-pods takes more"))
		pods = pods[:a.LogPods]
	}
	var reads errgroup.Group
	reads.SetLimit(logsAtOnce)
	var mu sync.Mutex
	for _, l := range logsOf(pods) {
		reads.Go(func() error {
			content, err := l.read(ctx, core, a.LogLines)
			clean := redact.Text(string(content))
			mu.Lock()
			defer mu.Unlock()
			if a.leaveOut(l.file(), err); clean != "" {
				a.add(l.file(), []byte(clean))
			}
			return nil
		})
	}
	_ = reads.Wait() // each failure is a gap
}

// rank puts the operators first, then the pods in trouble, and last the kinds of which there are many.
func rank(pod *corev1.Pod) int {
	restarted := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 })
	switch {
	case strings.Contains(pod.Name, "-operator-"):
		return 0
	case pod.Status.Phase != corev1.PodSucceeded && !kube.PodReady(pod):
		return 1
	case restarted:
		return 2
	case strings.HasPrefix(pod.Name, "rook-ceph-mon-"), strings.HasPrefix(pod.Name, "rook-ceph-mgr-"), strings.Contains(pod.Name, "provisioner"):
		return 3
	}
	return 4
}

// logsOf leaves out the containers that have never run.
func logsOf(pods []corev1.Pod) (logs []log) {
	for i := range pods {
		pod := &pods[i]
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if c.State.Running != nil || c.State.Terminated != nil {
				logs = append(logs, log{pod, c.Name, false})
			}
			if c.LastTerminationState.Terminated != nil {
				logs = append(logs, log{pod, c.Name, true})
			}
		}
	}
	return logs
}

// read gives only whole lines of a log that was cut short, since half a key looks like no key.
func (l log) read(ctx context.Context, core coreclient.PodsGetter, lines int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	stream, err := core.Pods(l.pod.Namespace).GetLogs(l.pod.Name, &corev1.PodLogOptions{Container: l.container, Previous: l.previous, TailLines: &lines}).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	content, err := io.ReadAll(io.LimitReader(stream, maxLogBytes))
	if len(content) == maxLogBytes {
		err = errLongLog
	}
	if err != nil {
		content = content[:bytes.LastIndexByte(content, '\n')+1]
	}
	return content, err
}
