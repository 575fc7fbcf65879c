//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/stowage-dev/stowage/test/cache"
)

// ErrNotUp says that there is no lab to attach to.
var ErrNotUp = errors.New("the lab is not up: start it with `make lab-up`")

// A Lab is a handle on the lab. It holds no state, so any number of processes may have one.
type Lab struct {
	name  string
	nodes []string
	// home holds the nodes' image stores, which outlive a lab, and the folder that path names.
	home string
}

func open(name string, nodes ...string) (*Lab, error) {
	home, err := cache.Path(name)
	if err != nil {
		return nil, err
	}
	return &Lab{name: name, nodes: nodes, home: home}, os.MkdirAll(home, 0o700)
}

func openShared() (*Lab, error) { return open("lab", "n1", "n2", "n3") }

// Up returns the lab with every node Ready. It reuses a running lab, starting
// its killed nodes and restoring its cut links, and replaces a crashed one.
func Up(ctx context.Context) (*Lab, error) {
	l, err := openShared()
	if err != nil {
		return nil, err
	}
	return l, l.up(ctx)
}

// Attach returns the running lab as it is, or ErrNotUp.
func Attach(ctx context.Context) (*Lab, error) {
	l, err := openShared()
	if err != nil {
		return nil, err
	}
	if !l.running(ctx) {
		return nil, ErrNotUp
	}
	return l, nil
}

// Down removes the lab, or what a crashed one left. Only caches stay.
func Down(ctx context.Context) error {
	l, err := openShared()
	if err != nil {
		return err
	}
	return l.locked(ctx, func() error { return l.down(ctx) })
}

// Reserve waits until no other test suite is using the lab. `go test` runs
// packages side by side, so each that changes the lab calls this first.
func Reserve(ctx context.Context) (release func(), err error) {
	l, err := openShared()
	if err != nil {
		return nil, err
	}
	return cache.Lock(ctx, filepath.Join(l.home, "reserved.lock"))
}

// Nodes returns the names of the nodes.
func (l *Lab) Nodes() []string { return append([]string(nil), l.nodes...) }

// Kubeconfig returns the path of an administrator's kubeconfig that works from the host.
func (l *Lab) Kubeconfig() string { return l.path("kubeconfig") }

// LogDir returns the folder of a node's logs, or, for "control", the control plane's.
func (l *Lab) LogDir(machine string) string { return l.path(machine, "var", "log") }

// RESTConfig returns an administrator's configuration, with no client-side rate limit.
func (l *Lab) RESTConfig() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", l.Kubeconfig())
	if err != nil {
		return nil, fmt.Errorf("read the lab's kubeconfig: %w", err)
	}
	config.QPS = -1
	return config, nil
}

func (l *Lab) client() (*kubernetes.Clientset, error) {
	config, err := l.RESTConfig()
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// path names a file that lasts as long as the lab.
func (l *Lab) path(elements ...string) string {
	return filepath.Join(append([]string{l.home, "run"}, elements...)...)
}

// locked runs change while no other process changes the lab.
func (l *Lab) locked(ctx context.Context, change func() error) error {
	unlock, err := cache.Lock(ctx, filepath.Join(l.home, "change.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
