//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/test/rootfs"
	"github.com/stowage-dev/stowage/test/tools"
)

const (
	disksPerNode = 2
	// completeFile tells a lab that was made to the end from one whose maker died.
	completeFile = "complete"
	// patience bounds each wait. It is long because the machine may be very busy.
	patience = 4 * time.Minute
)

var hostPackages = tools.DebianPackages{"runc": "runc", "ip": "iproute2", "nsenter": "util-linux", "mount": "mount"}

func (l *Lab) up(ctx context.Context) error {
	if err := Check(); err != nil {
		return err
	}
	return l.locked(ctx, func() error {
		if l.running(ctx) {
			if err := l.StartAPIServer(ctx); err != nil {
				return err
			}
			return l.startNodes(ctx)
		}
		if err := hostPackages.Install(ctx); err != nil {
			return err
		}
		if err := l.down(ctx); err != nil {
			return fmt.Errorf("clean up the last lab: %w", err)
		}
		if err := l.create(ctx); err != nil {
			return fmt.Errorf("start the lab: %w\nIts logs are under %s; `make lab-down` removes what was started", err, l.path())
		}
		return writeFile(l.path(completeFile), nil)
	})
}

func (l *Lab) running(ctx context.Context) bool {
	_, err := os.Stat(l.path(completeFile))
	return err == nil && l.machine(controlName).running(ctx)
}

func (l *Lab) create(ctx context.Context) error {
	if err := l.installPrograms(ctx); err != nil {
		return err
	}
	slog.InfoContext(ctx, "starting the control plane")
	if err := l.startControlPlane(ctx); err != nil {
		return err
	}
	for _, node := range l.nodes {
		for range disksPerNode {
			if _, err := l.createDisk(node, DiskSize); err != nil {
				return err
			}
		}
	}
	slog.InfoContext(ctx, "starting the nodes")
	if err := l.startNodes(ctx); err != nil {
		return err
	}
	pause, err := GoImage(ctx, PauseImageName, module+"/test/lab/cmd/pause")
	if err != nil {
		return err
	}
	if err := l.Load(ctx, pause); err != nil {
		return err
	}
	client, err := l.client()
	if err != nil {
		return err
	}
	return waitFor(ctx, "the default service account", func(ctx context.Context) error {
		_, err := client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

// installPrograms fills the folder that every machine sees as /lab/bin, and links to their common root.
func (l *Lab) installPrograms(ctx context.Context) error {
	forward, err := tools.BuildGo(ctx, module+"/test/lab/cmd/forward")
	if err != nil {
		return err
	}
	if err := writeFile(l.path("bin", "forward"), forward); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		root, err := rootfs.Node.Dir(ctx)
		if err != nil {
			return err
		}
		return os.Symlink(root, l.path("base"))
	})
	group.Go(func() error {
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "kubectl", "coredns"} {
			path, err := tools.Path(ctx, name)
			if err != nil {
				return err
			}
			if err := os.Link(path, l.path("bin", name)); err != nil {
				return err
			}
		}
		return os.Chmod(l.path("bin", "forward"), 0o700)
	})
	return group.Wait()
}

func (l *Lab) startNodes(ctx context.Context) error {
	return l.eachNode(ctx, func(ctx context.Context, node machine) error { return l.startNode(ctx, node) })
}

func (l *Lab) eachNode(ctx context.Context, do func(context.Context, machine) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, name := range l.nodes {
		group.Go(func() error {
			if err := do(ctx, l.machine(name)); err != nil {
				return fmt.Errorf("node %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// down keeps the lab's records until all that they name is gone, so that it can be run again.
func (l *Lab) down(ctx context.Context) error {
	if err := os.RemoveAll(l.path(completeFile)); err != nil {
		return err
	}
	err := l.eachNode(ctx, func(ctx context.Context, node machine) error { return node.remove(ctx) })
	if err := errors.Join(err, l.machine(controlName).remove(ctx)); err != nil {
		return err
	}
	if err := l.removeDisks(ctx); err != nil {
		return err
	}
	return tools.Run(exec.CommandContext(ctx, "rm", "-rf", "--one-file-system", l.path()))
}

// waitFor calls check until it passes. On giving up, it tells why check last failed.
func waitFor(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil || errors.Is(err, errStopped) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), last)
		case <-time.After(300 * time.Millisecond):
		}
	}
}
