package rook

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Errors that say there is no Ceph to talk about. Commands for which Rook is optional test for them with Absent.
var (
	ErrNotInstalled = errors.New("this command needs Rook, and the cluster has no CephCluster resource type; install Rook, or check --context")
	ErrNoCluster    = errors.New("no CephCluster found")
)

// Absent tells whether err means only that there is no Rook cluster.
func Absent(err error) bool { return errors.Is(err, ErrNotInstalled) || errors.Is(err, ErrNoCluster) }

var errSeveral = errors.New("choose one with --namespace or --ceph-cluster")

// Ambiguous tells whether err means only that several CephClusters match.
func Ambiguous(err error) bool { return errors.Is(err, errSeveral) }

// Cluster is a CephCluster.
type Cluster struct {
	*unstructured.Unstructured
}

// Image is the Ceph image that the cluster runs.
func (c Cluster) Image() string { return c.text("spec", "cephVersion", "image") }

// FSID is Ceph's identity, known once Rook has reached the monitors.
func (c Cluster) FSID() string { return c.text("status", "ceph", "fsid") }

// String names the cluster in messages.
func (c Cluster) String() string { return "CephCluster " + c.GetNamespace() + "/" + c.GetName() }

func (c Cluster) text(path ...string) string {
	// The schema makes these strings, and a missing one reads as empty.
	value, _, _ := unstructured.NestedString(c.Object, path...)
	return value
}

// Selector narrows the search for a cluster. An empty field matches any.
type Selector struct {
	Namespace, Name string
}

// FindCluster returns the one CephCluster that the selector matches.
func FindCluster(ctx context.Context, c client.Reader, want Selector) (Cluster, error) {
	list := KindCluster.NewList()
	if err := c.List(ctx, list, client.InNamespace(want.Namespace)); err != nil {
		if meta.IsNoMatchError(err) {
			return Cluster{}, ErrNotInstalled
		}
		if apierrors.IsForbidden(err) && want.Namespace == "" {
			return Cluster{}, fmt.Errorf("look for %s (-n looks in one only): %w", want.describe(), err)
		}
		return Cluster{}, fmt.Errorf("look for %s: %w", want.describe(), err)
	}
	var found Cluster
	var names []string
	for i := range list.Items {
		if item := &list.Items[i]; want.Name == "" || item.GetName() == want.Name {
			found = Cluster{item}
			names = append(names, item.GetNamespace()+"/"+item.GetName())
		}
	}
	switch len(names) {
	case 0:
		return Cluster{}, fmt.Errorf("%w: looked for %s; `kubectl get cephclusters -A` lists those there are", ErrNoCluster, want.describe())
	case 1:
		return found, nil
	default:
		return Cluster{}, fmt.Errorf("there are %d CephClusters (%s); %w", len(names), strings.Join(names, ", "), errSeveral)
	}
}

func (s Selector) describe() string {
	text := "a CephCluster"
	if s.Name != "" {
		text += fmt.Sprintf(" named %q", s.Name)
	}
	if s.Namespace == "" {
		return text + " in all namespaces"
	}
	return text + fmt.Sprintf(" in namespace %q", s.Namespace)
}

// ListClusters returns every CephCluster, and none where Rook is not installed.
func ListClusters(ctx context.Context, c client.Reader, opts ...client.ListOption) ([]Cluster, error) {
	list := KindCluster.NewList()
	if err := c.List(ctx, list, opts...); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("list the CephClusters: %w", err)
	}
	clusters := make([]Cluster, len(list.Items))
	for i := range list.Items {
		clusters[i] = Cluster{&list.Items[i]}
	}
	return clusters, nil
}
