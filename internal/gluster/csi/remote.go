package csi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	layout, err := json.Marshal(volume.LayoutOf(&pool.Spec))
	if err != nil {
		return listing, err
	}
	output, err := r.run(ctx, ListPart, "--pool="+pool.Name, "--layout="+string(layout))
	if err != nil {
		return listing, err
	}
	err = json.Unmarshal(output, &listing)
	return listing, err
}

// Purge erases a volume if it is archived. It may be cut short and run again.
func (r *Remote) Purge(ctx context.Context, id volume.ID) error {
	_, err := r.run(ctx, PurgePart, "--pool="+id.Pool, "--volume="+id.Name)
	return err
}

func (r *Remote) run(ctx context.Context, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command := append([]string{settings.Binary, "csi"}, args...)
	if err := kube.Exec(ctx, r.config, r.pod, workload.Provisioner, command, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); err != nil {
		return nil, fmt.Errorf("in pod %s: %w %s", r.pod, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.Bytes(), nil
}
