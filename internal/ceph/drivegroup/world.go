package drivegroup

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// World is all that the planner knows.
type World struct {
	// Namespace and FSID are those of the cluster that is planned for.
	Namespace, FSID string
	UseAllNodes     bool
	// Groups are those of every cluster.
	Groups []v1alpha1.DriveGroup
	// Hosts are sorted by name.
	Hosts []Host
}

// Host is one Node, as the agent and Rook see it.
type Host struct {
	rook.Host
	Labels []string
	// Barred says why Rook prepares no disk here, if it does not.
	Barred string
	// Node is nil until the agent has reported.
	Node *v1alpha1.StorageNode
	// Selection is what the cluster selects here, and Foreign what other CephClusters do.
	Selection rook.Selection
	Foreign   []rook.Selection
}

var errSharedNamespace = errors.New("a drive group knows its cluster only by namespace, and Rook runs only one in each; remove the one that Rook ignores")

// ClusterIn finds the cluster that the drive groups of a namespace serve.
func ClusterIn(ctx context.Context, c client.Reader, namespace string) (rook.Cluster, error) {
	cluster, err := rook.FindCluster(ctx, c, rook.Selector{Namespace: namespace})
	if rook.Ambiguous(err) {
		err = fmt.Errorf("namespace %s has more than one CephCluster: %w", namespace, errSharedNamespace)
	}
	return cluster, err
}

// Observe reads the world of a cluster. It must come after the cluster was read:
// a write to the cluster then conflicts with any removal that these claims miss.
// rookNamespace is that of Rook's operator, or empty to find it.
func Observe(ctx context.Context, c client.Reader, cluster rook.Cluster, rookNamespace string) (World, error) {
	var (
		groups  v1alpha1.DriveGroupList
		nodes   corev1.NodeList
		reports v1alpha1.StorageNodeList
	)
	for _, list := range []client.ObjectList{&groups, &nodes, &reports} {
		if err := c.List(ctx, list); err != nil {
			return World{}, fmt.Errorf("read the drive groups, hosts and disks: %w", err)
		}
	}
	hostnameLabel, err := rook.HostnameLabel(ctx, c, rookNamespace, cluster)
	if err != nil {
		return World{}, err
	}
	foreign, err := otherClusters(ctx, c, cluster)
	if err != nil {
		return World{}, err
	}
	storage, err := cluster.Storage()
	if err != nil {
		return World{}, err
	}
	placement, err := cluster.OSDPlacement()
	if err != nil {
		return World{}, err
	}
	nodeByName, reportByName := map[string]*corev1.Node{}, map[string]*v1alpha1.StorageNode{}
	for i := range nodes.Items {
		nodeByName[nodes.Items[i].Name] = &nodes.Items[i]
	}
	for i := range reports.Items {
		if report := &reports.Items[i]; report.Status.ObservedAt != nil || len(report.Status.Disks) > 0 {
			reportByName[report.Name] = report
		}
	}
	world := World{Namespace: cluster.GetNamespace(), FSID: cluster.FSID(), UseAllNodes: storage.UseAllNodes, Groups: groups.Items}
	for _, listed := range inventory.FromNodes(nodes.Items, hostnameLabel) {
		node := nodeByName[listed.Hostname]
		host := Host{Host: rook.HostOf(node, hostnameLabel), Labels: listed.Labels, Barred: placement.Bars(node), Node: reportByName[node.Name]}
		host.Selection = storage.On(host.Host)
		for _, other := range foreign {
			if other.storage.UseAllNodes && other.placement.Excludes(node) {
				continue
			}
			host.Foreign = append(host.Foreign, other.storage.On(host.Host))
		}
		world.Hosts = append(world.Hosts, host)
	}
	return world, nil
}

type otherCluster struct {
	storage   rook.Storage
	placement rook.OSDPlacement
}

// otherClusters finds none for a user who may read only one namespace. The operator sees them all.
func otherClusters(ctx context.Context, c client.Reader, own rook.Cluster) ([]otherCluster, error) {
	clusters, err := rook.ListClusters(ctx, c)
	if err != nil && !inventory.OutOfSight(err) {
		return nil, err
	}
	var others []otherCluster
	for _, cluster := range clusters {
		if cluster.GetUID() == own.GetUID() {
			continue
		}
		storage, err := cluster.Storage()
		if err != nil {
			return nil, err
		}
		placement, err := cluster.OSDPlacement()
		if err != nil {
			return nil, err
		}
		others = append(others, otherCluster{storage, placement})
	}
	return others, nil
}

// ExplicitPatch puts lists of the disks in use in place of useAllNodes and of every rule.
func (w World) ExplicitPatch(cluster rook.Cluster) (string, error) {
	var hosts []rook.HostDisks
	for _, host := range w.Hosts {
		entry := rook.HostDisks{Host: host.Host}
		if host.Node != nil {
			for _, disk := range host.Node.Status.Disks {
				for _, osd := range disk.OSDs {
					if osd.Role == v1alpha1.RoleData && w.ours(osd) {
						entry.Disks = append(entry.Disks, disk)
						break
					}
				}
			}
		}
		hosts = append(hosts, entry)
	}
	explicit := rook.Cluster{Unstructured: cluster.DeepCopy()}
	if err := explicit.ListExplicitly(hosts); err != nil {
		return "", err
	}
	return explicit.NodesPatch()
}

// ours is false only for an OSD that is known to belong to another cluster.
func (w World) ours(osd v1alpha1.OSDVolume) bool {
	return w.FSID == "" || osd.ClusterFSID == "" || osd.ClusterFSID == w.FSID
}
