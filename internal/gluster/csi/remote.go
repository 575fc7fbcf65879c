package csi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/csi/workload"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

const listTimeout = time.Minute

// Remote reaches the pools through the provisioner's pod.
type Remote struct {
	config *rest.Config
	pod    client.ObjectKey
}

// Connect finds the provisioner that is at work.
func Connect(ctx context.Context, config *rest.Config, c client.Reader) (*Remote, error) {
	installed, err := settings.Find(ctx, c)
	if err != nil {
		return nil, err
	}
	return connect(ctx, config, c, installed.Namespace)
}

func connect(ctx context.Context, config *rest.Config, c client.Reader, namespace string) (*Remote, error) {
	var lease coordinationv1.Lease
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: provision.LeaseName}, &lease); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	pod, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	if pod == "" {
		return nil, fmt.Errorf("the provisioner is not running; see `kubectl -n %s get pods`", namespace)
	}
	return &Remote{config, client.ObjectKey{Namespace: namespace, Name: pod}}, nil
}

// List reads a pool's volumes.
func (r *Remote) List(ctx context.Context, pool *v1alpha1.StoragePool) (listing Listing, err error) {
	if !pool.Serving() {
		return listing, errors.New("it does not serve; see `stowage pool describe " + pool.Name + "`")
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var output bytes.Buffer
	if err := r.runOn(ctx, pool, ListPart, remotecommand.StreamOptions{Stdout: &output}); err != nil {
		return listing, err
	}
	err = json.Unmarshal(output.Bytes(), &listing)
	return listing, err
}

// Purge erases a volume if it is archived. It may be cut short and run again.
func (r *Remote) Purge(ctx context.Context, id volume.ID) error {
	return r.run(ctx, remotecommand.StreamOptions{Stdout: io.Discard}, PurgePart, "--pool="+id.Pool, "--volume="+id.Name)
}

// runOn runs a part that takes --pool and --layout.
func (r *Remote) runOn(ctx context.Context, pool *v1alpha1.StoragePool, part string, streams remotecommand.StreamOptions) error {
	layout, err := json.Marshal(volume.LayoutOf(&pool.Spec))
	if err != nil {
		return err
	}
	return r.run(ctx, streams, part, "--pool="+pool.Name, "--layout="+string(layout))
}

func (r *Remote) run(ctx context.Context, streams remotecommand.StreamOptions, args ...string) error {
	var stderr bytes.Buffer
	streams.Stderr = &stderr
	command := append([]string{settings.Binary, "csi"}, args...)
	if err := kube.Exec(ctx, r.config, r.pod, workload.Provisioner, command, streams); err != nil {
		return fmt.Errorf("in pod %s: %w %s", r.pod, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
