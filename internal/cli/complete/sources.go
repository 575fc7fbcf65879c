package complete

import (
	"context"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/overview"
)

var (
	hosts        = objects(corev1.SchemeGroupVersion.WithKind("NodeList"))
	namespaces   = objects(corev1.SchemeGroupVersion.WithKind("NamespaceList"))
	cephClusters = objects(rook.GroupVersion.WithKind("CephClusterList"))
	pools        = objects(v1alpha1.GroupVersion.WithKind("StoragePoolList"))
	layouts      = objects(v1alpha1.GroupVersion.WithKind("CoreLayoutList"))

	daemonNames = daemons("", func(d daemon.Daemon) string { return d.Name })
	daemonIDs   = daemons("", func(d daemon.Daemon) string { return d.ID })
	osdIDs      = daemons(daemon.TypeOSD, func(d daemon.Daemon) string { return d.ID })

	disks      = disksWhere(func(inventory.Device) bool { return true })
	blankDisks = disksWhere(func(d inventory.Device) bool { return d.Available })
	heldDisks  = disksWhere(func(d inventory.Device) bool { return d.Claim != nil && d.Claim.Kind == v1alpha1.ClaimHeld })

	bricks = numbered(func(pool *v1alpha1.StoragePoolSpec) int { return len(pool.Bricks) })
	sets   = numbered((*v1alpha1.StoragePoolSpec).Sets)
)

// each names the items. An empty name is never offered.
func each[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

func fixed[T ~string](words ...T) source {
	return func(context.Context, query) ([]string, error) {
		return each(words, func(word T) string { return string(word) }), nil
	}
}

func suffixed(from source, suffix string) source {
	return func(ctx context.Context, q query) ([]string, error) {
		names, err := from(ctx, q)
		return each(names, func(name string) string { return name + suffix }), err
	}
}

func (q query) list(ctx context.Context, into client.ObjectList) error {
	c, err := q.env.Client()
	if err != nil {
		return err
	}
	return c.List(ctx, into)
}

// subject reads the object that the first argument names, if there is one.
func (q query) subject(ctx context.Context, into client.Object) error {
	c, err := q.env.Client()
	if err != nil || len(q.args) == 0 {
		return err
	}
	return c.Get(ctx, client.ObjectKey{Name: q.args[0]}, into)
}

// objects reads only metadata, which is a small part of a Node.
func objects(kind schema.GroupVersionKind) source {
	return func(ctx context.Context, q query) ([]string, error) {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		err := q.list(ctx, &list)
		return each(list.Items, func(object metav1.PartialObjectMetadata) string { return object.Name }), err
	}
}

func contexts(_ context.Context, q query) ([]string, error) { return q.env.Contexts() }

func hostLabels(ctx context.Context, q query) ([]string, error) {
	var (
		nodes  corev1.NodeList
		labels []string
	)
	err := q.list(ctx, &nodes)
	for i := range nodes.Items {
		labels = append(labels, inventory.HostLabels(&nodes.Items[i])...)
	}
	return labels, err
}

// disksWhere lists disks of the host that the first argument names.
func disksWhere(keep func(inventory.Device) bool) source {
	return func(ctx context.Context, q query) ([]string, error) {
		var (
			node  v1alpha1.StorageNode
			paths []string
		)
		err := q.subject(ctx, &node)
		for _, disk := range inventory.FromStorageNode(&node) {
			if keep(disk) {
				paths = append(paths, disk.Path)
			}
		}
		return paths, err
	}
}

// hostAndDisk completes HOST:DEVICE in two steps.
func hostAndDisk(ofHost source) source {
	return func(ctx context.Context, q query) ([]string, error) {
		host, _, chosen := strings.Cut(q.word, ":")
		if !chosen {
			return suffixed(hosts, ":")(ctx, q)
		}
		q.args = []string{host}
		paths, err := ofHost(ctx, q)
		return each(paths, func(path string) string { return host + ":" + path }), err
	}
}

// disksBesideOSD lists the blank disks on the host of the OSD that the first argument names.
func disksBesideOSD(ctx context.Context, q query) ([]string, error) {
	if len(q.args) == 0 {
		return nil, nil
	}
	found, err := q.daemons(ctx, daemon.Filter{Type: daemon.TypeOSD, ID: strings.TrimPrefix(q.args[0], "osd.")})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	q.args = []string{found[0].Hostname}
	return blankDisks(ctx, q)
}

func (q query) daemons(ctx context.Context, filter daemon.Filter) ([]daemon.Daemon, error) {
	lister, _, err := q.env.Daemons(ctx)
	if err != nil {
		return nil, err
	}
	return lister.List(ctx, filter)
}

func daemons(daemonType string, name func(daemon.Daemon) string) source {
	return func(ctx context.Context, q query) ([]string, error) {
		found, err := q.daemons(ctx, daemon.Filter{Type: daemonType})
		return each(found, name), err
	}
}

func osdsInRemoval(ctx context.Context, q query) ([]string, error) {
	c, cluster, err := q.env.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	removals, err := osd.List(ctx, c, cluster.GetNamespace())
	return each(removals, func(removal *v1alpha1.OSDRemoval) string {
		if removal.Finished() {
			return ""
		}
		return strconv.Itoa(int(removal.Spec.OSDID))
	}), err
}

func services(ctx context.Context, q query) ([]string, error) {
	c, cluster, err := q.env.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	specs, err := overview.Specs(ctx, c, cluster, overview.Filter{})
	return each(specs, func(s spec.Export) string { return s.Name }), err
}

func serviceIDs(serviceType string) source {
	return func(ctx context.Context, q query) ([]string, error) {
		names, err := services(ctx, q)
		return each(names, func(name string) string {
			if id, ofType := strings.CutPrefix(name, serviceType+"."); ofType {
				return id
			}
			return ""
		}), err
	}
}

// numbered lists the numbers of some parts of the pool that the first argument names.
func numbered(count func(*v1alpha1.StoragePoolSpec) int) source {
	return func(ctx context.Context, q query) (numbers []string, err error) {
		var pool v1alpha1.StoragePool
		err = q.subject(ctx, &pool)
		for i := range count(&pool.Spec) {
			numbers = append(numbers, strconv.Itoa(i))
		}
		return numbers, err
	}
}
