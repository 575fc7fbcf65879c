package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// site is the hosts on which services are placed.
type site struct {
	hostnameLabel string
	hosts         []inventory.Host
	nodes         map[string]*corev1.Node
	// osdHosts is the number of hosts that can hold a replica.
	osdHosts int
}

func newSite(nodes []corev1.Node, hostnameLabel string) site {
	s := site{hostnameLabel: hostnameLabel, hosts: inventory.FromNodes(nodes, hostnameLabel), nodes: map[string]*corev1.Node{}, osdHosts: len(nodes)}
	for i := range nodes {
		s.nodes[nodes[i].Name] = &nodes[i]
	}
	return s
}

func readSite(ctx context.Context, c client.Reader, cluster rook.Cluster, operatorNamespace string) (site, error) {
	label, err := rook.HostnameLabel(ctx, c, operatorNamespace, cluster)
	if err != nil {
		return site{}, err
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return site{}, fmt.Errorf("list the hosts: %w", err)
	}
	return newSite(nodes.Items, label), nil
}

// deploymentLabels gives the values of one label on the Deployments of one type of daemon.
// They only refine an answer, so a user who may not read them gets none.
func deploymentLabels(ctx context.Context, c client.Reader, cluster rook.Cluster, app, label string) (sets.Set[string], error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DeploymentList"}}
	err := c.List(ctx, list, client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{"app": app})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("list the Deployments of %s: %w", cluster, err)
	}
	values := sets.New[string]()
	for i := range list.Items {
		values.Insert(list.Items[i].Labels[label])
	}
	return values.Delete(""), nil
}

// rules are the parts of Rook's placement that decide which hosts can run a service.
type rules struct {
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity"`
	Tolerations  []corev1.Toleration  `json:"tolerations"`
}

// rulesOf reads a service's placement. Only the daemons of the CephCluster itself inherit from placement.all.
func (k kind) rulesOf(object *unstructured.Unstructured) (own, inherited rules, err error) {
	if err = k.placement.decode(object, &own); err == nil && k.inCluster() {
		err = field("spec.placement.all").decode(object, &inherited)
	}
	if err != nil {
		err = fmt.Errorf("read the placement of %s: %w", describe(object), err)
	}
	return own, inherited, err
}

// obstacle says why a host cannot run pods under these rules, or nothing if it can.
func (s site) obstacle(host string, r rules) string {
	node := s.nodes[host]
	if len(terms(r.NodeAffinity)) > 0 {
		// A term that cannot be parsed matches nothing, for the scheduler too.
		if fits, _ := scheduling.MatchNodeSelectorTerms(node, r.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution); !fits {
			return "the node affinity rules it out"
		}
	}
	// Kubernetes' own taints mark passing states, which should not change a count.
	lasting := func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/")
	}
	if taint, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, r.Tolerations, lasting, true); found {
		return "its taint " + taint.ToString() + " is not tolerated"
	}
	return ""
}

// hostNamed is the host whose hostname label has this value. A host that has left keeps the value as its name.
func (s site) hostNamed(value string) string {
	if i := slices.IndexFunc(s.hosts, func(host inventory.Host) bool { return host.KubeHostname == value }); i >= 0 {
		return s.hosts[i].Hostname
	}
	return value
}
