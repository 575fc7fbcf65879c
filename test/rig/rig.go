//go:build linux

package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rootfs"
	"github.com/stowage-dev/stowage/test/shared"
	"github.com/stowage-dev/stowage/test/tools"
)

// Patience bounds each wait. It is long because the machine may be very busy.
const Patience = 6 * time.Minute

// InstallArgs install Stowage as the lab needs it.
var InstallArgs = []string{"install", "--allow-devices", "loop", "--wait"}

// A Rig is the running lab, with the programs that drive it.
type Rig struct {
	*lab.Lab
	// Client is an administrator's, and reads live.
	Client client.WithWatch
	// Binary is the path of `stowage`, once LoadStowage has built it.
	Binary string

	kubectl string
}

// Fresh replaces the lab, if there is one, by an empty one.
func Fresh(ctx context.Context) (*Rig, error) {
	if err := lab.Check(); err != nil {
		return nil, err
	}
	if err := lab.Down(ctx); err != nil {
		return nil, err
	}
	return Up(ctx)
}

// Up returns the lab with all that is in it, and starts it if need be.
func Up(ctx context.Context) (*Rig, error) {
	ctrllog.SetLogger(logr.Discard())
	root, err := shared.Root()
	if err != nil {
		return nil, err
	}
	r := &Rig{Binary: filepath.Join(root, "bin", "stowage")}
	if r.Lab, err = lab.Up(ctx); err != nil {
		return nil, err
	}
	if r.kubectl, err = tools.Path(ctx, "kubectl"); err != nil {
		return nil, err
	}
	config, err := r.RESTConfig()
	if err != nil {
		return nil, err
	}
	r.Client, err = client.NewWithWatch(config, client.Options{Scheme: kube.Scheme(), FieldOwner: "rig"})
	return r, err
}

// LoadStowage builds the working tree into Binary, and into an image on every node.
func (r *Rig) LoadStowage(ctx context.Context) error {
	return r.loadStowage(ctx, r.Binary, "dev")
}

// LoadRelease is LoadStowage under another version, and so with another image. The result drives the lab with that program.
func (r *Rig) LoadRelease(ctx context.Context, version string) (*Rig, error) {
	release := *r
	release.Binary += "-" + version
	return &release, r.loadStowage(ctx, release.Binary, version)
}

func (r *Rig) loadStowage(ctx context.Context, path, version string) error {
	const module = "github.com/stowage-dev/stowage"
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w -X "+module+"/internal/version.release="+version, "-o", path, module+"/cmd/stowage")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if err := tools.Run(build); err != nil {
		return err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	root, err := rootfs.Stowage.Layer(ctx)
	if err != nil {
		return err
	}
	img, err := image.Stowage("stowage:"+version, runtime.GOARCH, binary, root)
	if err != nil {
		return err
	}
	return r.Load(ctx, img)
}

// Stowage returns a command that runs the real program against the lab.
func (r *Rig) Stowage(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, r.Binary, args)
}

// Kubectl returns a command that runs kubectl against the lab.
func (r *Rig) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, r.kubectl, args)
}

func (r *Rig) command(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.Kubeconfig())
	return cmd
}

// InPod returns a command that runs in a pod's first container. It goes through
// the node's runtime, so it lasts through a cut link or an outage of the API server.
func (r *Rig) InPod(ctx context.Context, key client.ObjectKey, args ...string) (*exec.Cmd, error) {
	var pod corev1.Pod
	if err := r.Client.Get(ctx, key, &pod); err != nil {
		return nil, err
	}
	containers := pod.Status.ContainerStatuses
	if len(containers) == 0 || containers[0].State.Running == nil {
		return nil, fmt.Errorf("pod %s does not run", key)
	}
	id := strings.TrimPrefix(containers[0].ContainerID, "containerd://")
	return r.Command(ctx, pod.Spec.NodeName, append([]string{"ctr", "--namespace=k8s.io", "task", "exec", "--exec-id", rand.Text(), id}, args...)...)
}

// Output runs a command and returns its standard output. An error holds its standard error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %.200s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), err
}

// Wait calls check until it passes. On giving up, it tells why check last failed.
func Wait(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var last error
	for {
		began := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		// A costly check rests longer, which leaves the processors to what it waits for.
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w: %w", what, ctx.Err(), last)
		case <-time.After(min(250*time.Millisecond+time.Since(began), 3*time.Second)):
		}
	}
}
