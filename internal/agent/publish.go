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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/ownnode"
	"github.com/stowage-dev/stowage/internal/reconcile"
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
	ticker := time.NewTicker(p.Interval)
	defer ticker.Stop()
	return ownnode.Follow(ctx, p.client, p.Node, p, ticker.C)
}

// Fetch reads the StorageNode, and makes it if there is none.
func (p *publisher) Fetch(ctx context.Context) (*v1alpha1.StorageNode, error) {
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: p.Node}}
	err := p.client.Get(ctx, client.ObjectKeyFromObject(node), node)
	if apierrors.IsNotFound(err) {
		err = p.client.Create(ctx, node)
	}
	return node, err
}

// Publish scans, and writes the status into the server and node if it differs.
func (p *publisher) Publish(ctx context.Context, node *v1alpha1.StorageNode) error {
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
	if err := reconcile.PatchStatus(ctx, p.client, before, node); err != nil {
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
