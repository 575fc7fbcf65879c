// Package ownnode is how a role that runs on every node follows its own StorageNode, without a cache of the cluster.
package ownnode

import (
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

// Connect knows StorageNodes, Nodes and PersistentVolumes, and so spares the memory and the requests of discovery.
func Connect(cfg *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(v1alpha1.GroupVersion.WithKind("StorageNode"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("Node"), meta.RESTScopeRoot)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), meta.RESTScopeRoot)
	return client.NewWithWatch(cfg, client.Options{Scheme: scheme, Mapper: mapper, FieldOwner: kube.FieldManager})
}

// Reporter keeps one part of a StorageNode's status true.
type Reporter interface {
	// Fetch reads the StorageNode.
	Fetch(context.Context) (*v1alpha1.StorageNode, error)
	// Publish writes the status into the server and node, if it differs.
	Publish(ctx context.Context, node *v1alpha1.StorageNode) error
}

// Follow has r publish at once, at each cue, and whenever the StorageNode changes, until the watch on that ends.
func Follow[Cue any](ctx context.Context, c client.WithWatch, name string, r Reporter, cues <-chan Cue) error {
	// The watch comes first, so that nothing falls between it and the read.
	// It starts from any version: asking for the latest times out on an older etcd.
	watcher, err := c.Watch(ctx, &v1alpha1.StorageNodeList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}, client.MatchingFields{"metadata.name": name})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	node, err := r.Fetch(ctx)
	for err == nil {
		if err = r.Publish(ctx, node); err != nil {
			break
		}
		select {
		case <-ctx.Done():
			return nil
		case <-cues:
		case event := <-watcher.ResultChan():
			seen, ok := event.Object.(*v1alpha1.StorageNode)
			if !ok {
				return WatchError(event)
			}
			// An event may be older than our own last write, so it is only a cue to read.
			if seen.ResourceVersion != node.ResourceVersion {
				node, err = r.Fetch(ctx)
			}
		}
	}
	return err
}

// WatchError is why a watch ended, or nil if the server merely closed it.
func WatchError(last watch.Event) error {
	if last.Type == watch.Error {
		return apierrors.FromObject(last.Object)
	}
	return nil
}

// Persist runs work again whenever it returns. While that keeps failing at once, the pause grows to longest.
func Persist(ctx context.Context, what string, longest time.Duration, work func(context.Context) error) {
	first := longest / 100
	for pause := first; ; pause = min(2*pause, longest) {
		began := time.Now()
		err := work(ctx)
		if err == nil || apierrors.IsConflict(err) || time.Since(began) > longest {
			pause = first
		}
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			slog.Error("cannot "+what+"; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(pause, 1)):
		}
	}
}
