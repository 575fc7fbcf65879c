package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/version"
)

// maxToken is the API's limit on status.refreshToken.
const maxToken = 253

// publisher keeps the status of one StorageNode true.
type publisher struct {
	Options
	client  client.WithWatch
	scanner *hardware.Scanner
	volumes *localVolumes
	// token is the last refresh that the disks were read for.
	token  string
	cpus   cpuWatch
	health *healthWatch
}

// follow publishes until the watch on the StorageNode ends.
func (p *publisher) follow(ctx context.Context) error {
	// The watch comes first, so that nothing falls between it and the read.
	// It starts from any version: asking for the latest times out on an older etcd.
	watcher, err := p.client.Watch(ctx, &v1alpha1.StorageNodeList{},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}, client.MatchingFields{"metadata.name": p.Node})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	ticker := time.NewTicker(p.Interval)
	defer ticker.Stop()
	node, err := p.fetch(ctx)
	for err == nil {
		if err = p.publish(ctx, node); err != nil {
			break
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case event, open := <-watcher.ResultChan():
			seen, ok := event.Object.(*v1alpha1.StorageNode)
			if !open || !ok {
				return watchError(event)
			}
			// An event may be older than our own last write, so it is only a cue to read.
			if seen.ResourceVersion != node.ResourceVersion {
				node, err = p.fetch(ctx)
			}
		}
	}
	return err
}

// watchError is why a watch ended, or nil if the server merely closed it.
func watchError(last watch.Event) error {
	if last.Type == watch.Error {
		return apierrors.FromObject(last.Object)
	}
	return nil
}

// fetch reads the StorageNode, and makes it if there is none.
func (p *publisher) fetch(ctx context.Context) (*v1alpha1.StorageNode, error) {
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: p.Node}}
	err := p.client.Get(ctx, client.ObjectKeyFromObject(node), node)
	if apierrors.IsNotFound(err) {
		err = p.client.Create(ctx, node)
	}
	return node, err
}

// publish scans, and writes the status into the server and node if it differs.
func (p *publisher) publish(ctx context.Context, node *v1alpha1.StorageNode) error {
	token := node.Annotations[v1alpha1.RefreshAnnotation]
	p.scanner.Recall(node.Status.Disks)
	disks, err := p.scanner.Scan(ctx, token != p.token)
	if err != nil {
		return err
	}
	topology := p.cpus.read(p.Host, node.Spec.Overrides, token != p.token)
	p.health.mark(ctx, disks, node.Status.Disks, token != p.token)
	p.token = token
	for i := range disks {
		disks[i].NUMANode = cmp.Or(node.Spec.Overrides.NUMANodeOf(disks[i].ID), disks[i].NUMANode)
	}
	p.Host.RefuseVolumes(disks, p.volumes.paths())
	if len(token) > maxToken {
		token = "" // the server would refuse the whole status
	}
	self := p.describeSelf()
	if node.Status.ObservedAt != nil && node.Status.RefreshToken == token && equality.Semantic.DeepEqual(node.Status.Agent, self) &&
		equality.Semantic.DeepEqual(node.Status.Disks, disks) && equality.Semantic.DeepEqual(node.Status.Topology, topology) {
		return nil
	}
	before := node.DeepCopy()
	node.Status.Topology, node.Status.Agent = topology.DeepCopy(), self
	node.Status.Disks, node.Status.RefreshToken, node.Status.ObservedAt = disks, token, new(metav1.Now())
	if err := p.client.Status().Patch(ctx, node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	slog.Info("published the disks", "count", len(disks), "refresh", token)
	return nil
}

func (p *publisher) describeSelf() *v1alpha1.AgentStatus {
	return &v1alpha1.AgentStatus{
		Version:    fmt.Sprintf("%.128s", version.String()),
		FUSE:       p.Host.Has("/dev/fuse"),
		NRI:        p.Host.Has("/run/nri/nri.sock"),
		KubeletDir: p.Host.Has(path.Join(p.KubeletDir, "plugins_registry")),
	}
}
