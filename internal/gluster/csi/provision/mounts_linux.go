package provision

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// secretPoll spares the provisioner the right to watch Secrets.
const secretPoll = time.Minute

// mounts keeps each pool mounted, and in the service's care.
type mounts struct {
	Options
	cached, live client.Reader
	service      *controller.Service

	mu      sync.Mutex
	running map[string]*mounted
	closed  bool
}

type mounted struct {
	uid    types.UID
	update func(*v1alpha1.StoragePool)
	stop   func()
}

func (m *mounts) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var pool v1alpha1.StoragePool
	err := m.cached.Get(ctx, request.NamespacedName, &pool)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	running := m.get(request.Name)
	if running != nil && running.uid != pool.UID {
		running.stop()
		running = nil
	}
	if running != nil {
		running.update(&pool)
	}
	if apierrors.IsNotFound(err) || running == nil && !pool.Serving() {
		return reconcile.Result{}, nil
	}
	if err := m.copySecret(ctx, &pool); err != nil {
		return reconcile.Result{}, err
	}
	if running == nil {
		m.start(ctx, &pool)
	}
	if pool.Status.Operation != "" {
		return reconcile.Result{RequeueAfter: time.Second}, nil // it may be waiting for this mount to switch graphs
	}
	return reconcile.Result{RequeueAfter: secretPoll}, nil
}

func (m *mounts) get(name string) *mounted {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running[name]
}

func (m *mounts) secretDir(pool string) string {
	return filepath.Join(m.RunDir, "pools", pool, "secret")
}

// copySecret does what the kubelet does for a pod with one pool. This one must take on pools without a restart.
func (m *mounts) copySecret(ctx context.Context, pool *v1alpha1.StoragePool) error {
	var secret corev1.Secret
	if err := m.live.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: pool.ClientSecretName()}, &secret); err != nil {
		return err
	}
	dir := m.secretDir(pool.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for key, data := range secret.Data {
		if key == volfile.ClientKey {
			data = bytes.ReplaceAll(data, []byte(volfile.SecretDir+"/"), []byte(dir+"/"))
		}
		next := filepath.Join(dir, ".next")
		if err := os.WriteFile(next, data, 0o600); err != nil {
			return err
		}
		if err := os.Rename(next, filepath.Join(dir, key)); err != nil {
			return err
		}
	}
	return nil
}

func (m *mounts) start(ctx context.Context, pool *v1alpha1.StoragePool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	fuse := mount.Client{Pool: pool.Name, SecretDir: m.secretDir(pool.Name), Point: MountPoint(m.RunDir, pool.Name)}
	fuse.Flags = volume.LayoutOf(&pool.Spec).MountFlags()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var client sync.WaitGroup
	client.Go(func() {
		if err := errors.Join(fuse.Keep(ctx), os.RemoveAll(fuse.SecretDir)); err != nil {
			slog.Warn("cannot clear up after a pool", "pool", fuse.Pool, "cause", err)
		}
	})
	m.running[pool.Name] = &mounted{uid: pool.UID, update: m.service.Serve(ctx, pool, fuse.Point), stop: func() {
		cancel()
		client.Wait()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.running, fuse.Pool)
	}}
}

// stopAllAtEnd ends every client before the lease is given up, and with them all work on the pools.
func (m *mounts) stopAllAtEnd(ctx context.Context) error {
	<-ctx.Done()
	var stopping sync.WaitGroup
	m.mu.Lock()
	m.closed = true
	for _, running := range m.running {
		stopping.Go(running.stop)
	}
	m.mu.Unlock()
	stopping.Wait()
	return nil
}
