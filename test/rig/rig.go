//go:build linux

package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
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
	// Without version control's stamp the program's version is "dev", and so is its default image's tag.
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", r.Binary, "github.com/stowage-dev/stowage/cmd/stowage")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if err := tools.Run(build); err != nil {
		return err
	}
	binary, err := os.ReadFile(r.Binary)
	if err != nil {
		return err
	}
	root, err := rootfs.Stowage.Layer(ctx)
	if err != nil {
		return err
	}
	img, err := image.Stowage(lab.StowageImageName, runtime.GOARCH, binary, root)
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
