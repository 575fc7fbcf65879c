//go:build linux

package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const podNetwork = `{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp",
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}]}
`

func (l *Lab) node(name string) (machine, error) {
	if !slices.Contains(l.nodes, name) {
		return machine{}, fmt.Errorf("the lab has no node %q: choose one of %s", name, strings.Join(l.nodes, ", "))
	}
	return l.machine(name), nil
}

// imageStore is the node's /var/lib/containerd. It outlives the lab, so that a new one imports nothing twice.
func (m machine) imageStore() string { return filepath.Join(m.lab.home, "images", m.name) }

// Command returns a command that runs as root in a node, outside any pod.
func (l *Lab) Command(ctx context.Context, node string, args ...string) (*exec.Cmd, error) {
	m, err := l.node(node)
	if err != nil {
		return nil, err
	}
	return m.command(ctx, args...), nil
}

// Exec runs a program as root in a node, and returns its standard output. An error holds its standard error.
func (l *Lab) Exec(ctx context.Context, node string, args ...string) (string, error) {
	cmd, err := l.Command(ctx, node, args...)
	if err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s on %s: %w: %s", strings.Join(args, " "), node, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

// KillNode ends every process of a node at once. Its files and disks stay.
// Kubernetes takes about 40 seconds to notice.
func (l *Lab) KillNode(ctx context.Context, node string) error {
	m, err := l.node(node)
	if err != nil {
		return err
	}
	return l.locked(ctx, func() error { return m.remove(ctx) })
}

// StartNode starts a node unless it runs, restores its link, and waits until pods can be scheduled there.
func (l *Lab) StartNode(ctx context.Context, node string) error {
	m, err := l.node(node)
	if err != nil {
		return err
	}
	return l.locked(ctx, func() error { return l.startNode(ctx, m) })
}

func (l *Lab) startNode(ctx context.Context, node machine) error {
	var since time.Time
	if !node.running(ctx) {
		// A node that was killed a moment ago still looks Ready.
		since = time.Now().Truncate(time.Second)
		if err := l.bootNode(ctx, node); err != nil {
			return err
		}
	}
	if err := l.RestoreLink(ctx, node.name); err != nil {
		return err
	}
	client, err := l.client()
	if err != nil {
		return err
	}
	return node.waitFor(ctx, "the node to be Ready", func(ctx context.Context) error {
		object, err := client.CoreV1().Nodes().Get(ctx, node.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return nodeReady(object, since)
	})
}

func (l *Lab) bootNode(ctx context.Context, node machine) error {
	if err := node.remove(ctx); err != nil {
		return err
	}
	files := map[string][]byte{"cni/10-lab.conflist": fmt.Appendf(nil, podNetwork, node.podSubnet())}
	if err := node.configure(files, "node.sh", "containerd.toml", "kubelet.yaml"); err != nil {
		return err
	}
	if err := os.MkdirAll(node.imageStore(), 0o711); err != nil {
		return err
	}
	disks, err := l.Disks(node.name)
	if err != nil {
		return err
	}
	spec, err := node.nodeSpec(disks)
	if err != nil {
		return err
	}
	return node.boot(ctx, spec, func() error { return node.joinBridge(ctx) })
}

// nodeReady returns nil if the kubelet reported Ready at or after since, and the node's taints agree.
func nodeReady(node *corev1.Node, since time.Time) error {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("tainted %s", taint.Key)
		}
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type != corev1.NodeReady || condition.LastHeartbeatTime.Time.Before(since) {
			continue
		}
		if condition.Status != corev1.ConditionTrue {
			return errors.New(condition.Message)
		}
		return nil
	}
	return errors.New("the kubelet has not reported")
}

// NodeState says in a few words how a node is: "Ready", "killed", or why it is not ready.
func (l *Lab) NodeState(ctx context.Context, node string) (string, error) {
	m, err := l.node(node)
	if err != nil {
		return "", err
	}
	if !m.running(ctx) {
		return "killed", nil
	}
	client, err := l.client()
	if err != nil {
		return "", err
	}
	object, err := client.CoreV1().Nodes().Get(ctx, node, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	if why := nodeReady(object, time.Time{}); why != nil {
		return "not ready: " + why.Error(), nil //nolint:nilerr // The reason is the answer.
	}
	return "Ready", nil
}
