package doctor

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Cluster is a CephCluster, and the labels of its daemons' Deployments.
type Cluster struct {
	rook.Cluster
	Deployments Seen[metav1.PartialObjectMetadata]

	view    clusterView
	storage rook.Storage
}

type clusterView struct {
	Spec struct {
		RemovesOSDs   bool `json:"removeOSDsIfOutAndSafeToRemove"`
		CleanupPolicy struct {
			Confirmation string `json:"confirmation"`
		} `json:"cleanupPolicy"`
		Network struct {
			Provider string `json:"provider"`
		} `json:"network"`
	} `json:"spec"`
	Status rook.ClusterStatus `json:"status"`
}

func (s *State) observeRook(ctx context.Context, c client.Reader) {
	found := list[unstructured.Unstructured](ctx, c, rook.KindCluster.NewList(), client.InNamespace(s.only.Namespace))
	s.Clusters.Err = found.Err
	for i := range found.Items {
		cluster := Cluster{Cluster: rook.Cluster{Unstructured: &found.Items[i]}}
		if s.only.Name != "" && cluster.GetName() != s.only.Name {
			continue
		}
		var err error
		cluster.storage, err = cluster.Storage()
		s.Clusters.Err = errors.Join(s.Clusters.Err, err, rook.Decode(cluster.Unstructured, &cluster.view))
		// Whole Deployments would be tens of megabytes in a large cluster.
		deployments := &metav1.PartialObjectMetadataList{}
		deployments.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
		cluster.Deployments = list[metav1.PartialObjectMetadata](ctx, c, deployments,
			client.InNamespace(cluster.GetNamespace()), client.MatchingLabels{"rook_cluster": cluster.GetNamespace()})
		s.Clusters.Items = append(s.Clusters.Items, cluster)
	}
	switch {
	case len(s.Clusters.Items) > 0:
		s.RookOperators = list[corev1.Pod](ctx, c, &corev1.PodList{}, client.MatchingLabels{"app": rook.OperatorApp})
	case s.Clusters.Err == nil && s.only != rook.Selector{}:
		s.Clusters.Err = fmt.Errorf("%w by --namespace and --ceph-cluster, or their variables", rook.ErrNoCluster)
	}
}

// withoutCeph tells whether a check of CephClusters has none to look at, and records why.
func (s *State) withoutCeph(r *Result) bool {
	return r.blind(s.Clusters.Err) || r.skipIf(len(s.Clusters.Items) == 0, "there is no CephCluster")
}

// chosen tells whether the user asked about the CephCluster of a namespace.
func (s *State) chosen(namespace string) bool {
	return s.only.Namespace == "" || s.only.Namespace == namespace
}

// stowageIn is a command about the CephCluster of a namespace.
func stowageIn(namespace string, args ...string) []string {
	return append(append([]string{"stowage"}, args...), "-n", namespace)
}

func (c *Cluster) kubectl(verb string, args ...string) []string {
	return append([]string{"kubectl", "-n", c.GetNamespace(), verb, "cephcluster", c.GetName()}, args...)
}
