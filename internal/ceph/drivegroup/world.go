package drivegroup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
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
	// ClusterBytes is the cluster's size, to be held against rook.MaxClusterBytes.
	ClusterBytes int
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

// sameSetting compares all of two hosts but their StorageNodes.
func (h *Host) sameSetting(other *Host) bool {
	return h.Host == other.Host && h.Barred == other.Barred && slices.Equal(h.Labels, other.Labels) &&
		h.Selection.Equal(other.Selection) && slices.EqualFunc(h.Foreign, other.Foreign, rook.Selection.Equal)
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
	s, err := readSite(ctx, c, cluster, rookNamespace)
	if err != nil {
		return World{}, err
	}
	return s.observe(ctx, c)
}

// site is the world without its hosts, and what it takes to add them.
type site struct {
	world         World
	hostnameLabel string
	own           selector
	foreign       []selector
}

// selector is how one CephCluster chooses hosts and disks.
type selector struct {
	useAllNodes bool
	on          func(rook.Host) rook.Selection
	placement   rook.OSDPlacement
}

func selectorOf(cluster rook.Cluster) (selector, error) {
	storage, err := cluster.Storage()
	if err != nil {
		return selector{}, err
	}
	placement, err := cluster.OSDPlacement()
	return selector{storage.UseAllNodes, storage.Selections(), placement}, err
}

func readSite(ctx context.Context, c client.Reader, cluster rook.Cluster, rookNamespace string) (s *site, err error) {
	var groups v1alpha1.DriveGroupList
	if err := c.List(ctx, &groups); err != nil {
		return nil, fmt.Errorf("read the drive groups: %w", err)
	}
	s = &site{}
	if s.hostnameLabel, err = rook.HostnameLabel(ctx, c, rookNamespace, cluster); err != nil {
		return nil, err
	}
	if s.foreign, err = otherClusters(ctx, c, cluster); err != nil {
		return nil, err
	}
	s.own, err = selectorOf(cluster)
	s.world = World{
		Namespace: cluster.GetNamespace(), FSID: cluster.FSID(), UseAllNodes: s.own.useAllNodes, ClusterBytes: cluster.Bytes(), Groups: groups.Items,
	}
	return s, err
}

// otherClusters finds none for a user who may read only one namespace. The operator sees them all.
func otherClusters(ctx context.Context, c client.Reader, own rook.Cluster) ([]selector, error) {
	// ClusterIn has found no other in this namespace.
	elsewhere := client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", own.GetNamespace())}
	clusters, err := rook.ListClusters(ctx, c, elsewhere)
	if err != nil && !inventory.OutOfSight(err) {
		return nil, err
	}
	others := make([]selector, len(clusters))
	for i, cluster := range clusters {
		if others[i], err = selectorOf(cluster); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// observe adds the hosts. If c is a cache, the world shares its memory.
func (s *site) observe(ctx context.Context, c client.Reader) (World, error) {
	var (
		nodes   corev1.NodeList
		reports v1alpha1.StorageNodeList
	)
	for _, list := range []client.ObjectList{&nodes, &reports} {
		if err := c.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return World{}, fmt.Errorf("read the hosts and disks: %w", err)
		}
	}
	byName := make(map[string]*v1alpha1.StorageNode, len(reports.Items))
	for i := range reports.Items {
		byName[reports.Items[i].Name] = &reports.Items[i]
	}
	world := s.world
	world.Hosts = make([]Host, len(nodes.Items))
	for i := range nodes.Items {
		world.Hosts[i] = s.host(&nodes.Items[i], byName[nodes.Items[i].Name])
	}
	slices.SortFunc(world.Hosts, func(a, b Host) int { return strings.Compare(a.Name, b.Name) })
	return world, nil
}

func (s *site) host(node *corev1.Node, report *v1alpha1.StorageNode) Host {
	host := Host{Host: rook.HostOf(node, s.hostnameLabel), Labels: inventory.HostLabels(node), Barred: s.own.placement.Bars(node)}
	if inventory.Reported(report) {
		host.Node = report
	}
	host.Selection = s.own.on(host.Host)
	for _, other := range s.foreign {
		if !other.useAllNodes || !other.placement.Excludes(node) {
			host.Foreign = append(host.Foreign, other.on(host.Host))
		}
	}
	return host
}

// ExplicitPatch puts lists of the disks in use in place of useAllNodes and of every rule.
// It fails if the CephCluster has no room for those.
func (w World) ExplicitPatch(cluster rook.Cluster) (string, error) {
	var hosts []rook.HostDisks
	ours, disks := ofCluster(w.FSID), 0
	for _, host := range w.Hosts {
		entry := rook.HostDisks{Host: host.Host}
		if host.Node != nil {
			for _, disk := range host.Node.Status.Disks {
				if slices.ContainsFunc(disk.OSDs, func(osd v1alpha1.OSDVolume) bool { return osd.Role == v1alpha1.RoleData && ours(osd) }) {
					entry.Disks = append(entry.Disks, disk)
				}
			}
		}
		hosts, disks = append(hosts, entry), disks+len(entry.Disks)
	}
	explicit := rook.Cluster{Unstructured: cluster.DeepCopy()}
	if err := explicit.ListExplicitly(hosts); err != nil {
		return "", err
	}
	if bytes := explicit.Bytes(); bytes > rook.MaxClusterBytes {
		return "", fmt.Errorf("a drive group needs Rook to have a list of disks in place of its rule, but %w; leave this cluster's disks to the rule", sizeError{disks, bytes})
	}
	return explicit.NodesPatch()
}

// ofCluster is false only of an OSD that is known to belong to another cluster.
func ofCluster(fsid string) func(v1alpha1.OSDVolume) bool {
	return func(osd v1alpha1.OSDVolume) bool {
		return fsid == "" || osd.ClusterFSID == "" || osd.ClusterFSID == fsid
	}
}
