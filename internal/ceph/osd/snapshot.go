// Package osd removes and replaces OSDs. Preflight and the other planners are
// pure; the controller carries an OSDRemoval through its steps, each of which
// reads live, checks the OSD's identity, and may be run again.
package osd

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Snapshot is all that a preflight looks at.
type Snapshot struct {
	Cluster   rook.Cluster
	Map       *client.OSDMap
	Tree      []client.CrushNode
	Rules     []client.Rule
	PoolUsage map[int64]int64
	Metadata  []client.Metadata
	// Removals are those of this cluster.
	Removals []*v1alpha1.OSDRemoval
	// Subjects are the OSDs that were asked about.
	Subjects map[int32]Subject
}

// Subject is Kubernetes' side of one OSD. Whatever does not exist is nil.
type Subject struct {
	Deployment *appsv1.Deployment
	// NodeName outlives the Node.
	NodeName string
	Node     *corev1.Node
	Disks    *v1alpha1.StorageNode
	Claims   []v1alpha1.ClaimRecord
}

// Observe reads a snapshot.
func Observe(ctx context.Context, c kubeclient.Reader, ceph *client.Client, cluster rook.Cluster, ids ...int32) (*Snapshot, error) {
	s := &Snapshot{Cluster: cluster, Subjects: map[int32]Subject{}}
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { s.Map, err = ceph.OSDMap(readCtx); return err })
	reads.Go(func() (err error) { s.Tree, err = ceph.CrushTree(readCtx); return err })
	reads.Go(func() (err error) { s.Rules, err = ceph.Rules(readCtx); return err })
	reads.Go(func() (err error) { s.PoolUsage, err = ceph.PoolUsage(readCtx); return err })
	reads.Go(func() (err error) { s.Metadata, err = ceph.Metadata(readCtx); return err })
	reads.Go(func() (err error) { s.Removals, err = List(readCtx, c, cluster.GetNamespace()); return err })
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for _, id := range ids {
		subject, err := s.observeSubject(ctx, c, id)
		if err != nil {
			return nil, fmt.Errorf("look at osd.%d: %w", id, err)
		}
		s.Subjects[id] = subject
	}
	return s, nil
}

// List returns a cluster's removals, the oldest first. An empty namespace matches every cluster.
func List(ctx context.Context, c kubeclient.Reader, clusterNamespace string) ([]*v1alpha1.OSDRemoval, error) {
	var list v1alpha1.OSDRemovalList
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	var removals []*v1alpha1.OSDRemoval
	for i := range list.Items {
		if clusterNamespace == "" || list.Items[i].Spec.ClusterNamespace == clusterNamespace {
			removals = append(removals, &list.Items[i])
		}
	}
	slices.SortFunc(removals, byAge)
	return removals, nil
}

func (s *Snapshot) metadata(id int32) client.Metadata {
	for _, metadata := range s.Metadata {
		if metadata.ID == id {
			return metadata
		}
	}
	return client.Metadata{}
}

// UUID is the identity of the OSD that has an id now or, if that is destroyed or purged, of the one that Rook still keeps.
func (s *Snapshot) UUID(id int32) (string, bool) {
	if osd, ok := s.Map.OSD(id); ok && !osd.Destroyed() {
		return osd.UUID, true
	}
	uuid := osdUUID(s.Subjects[id].Deployment)
	return uuid, uuid != ""
}

// outlived tells whether a Deployment was left by an earlier OSD of that id, whose host and claims
// are not this one's. A replacement's new OSD is on the host of the old one, and has no claims.
func (s *Snapshot) outlived(id int32, deployment *appsv1.Deployment) bool {
	osd, exists := s.Map.OSD(id)
	uuid := osdUUID(deployment)
	return exists && !osd.Destroyed() && osd.UUID != uuid && osd.UUID != successorOf(s.Map.FSID, uuid)
}

func (s *Snapshot) observeSubject(ctx context.Context, c kubeclient.Reader, id int32) (subject Subject, err error) {
	namespace := s.Cluster.GetNamespace()
	if subject.Deployment, err = get[appsv1.Deployment](ctx, c, namespace, deploymentName(id)); err != nil {
		return subject, err
	}
	if s.outlived(id, subject.Deployment) {
		subject.Deployment = nil
	}
	if subject.NodeName, err = nodeOf(ctx, c, subject.Deployment, s.metadata(id).Hostname); err != nil {
		return subject, err
	}
	if subject.Node, err = get[corev1.Node](ctx, c, "", subject.NodeName); err != nil {
		return subject, err
	}
	if subject.Disks, err = get[v1alpha1.StorageNode](ctx, c, "", subject.NodeName); err != nil {
		return subject, err
	}
	for _, name := range claimNames(subject.Deployment) {
		claim, err := get[corev1.PersistentVolumeClaim](ctx, c, namespace, name)
		if err != nil {
			return subject, err
		}
		if claim != nil {
			subject.Claims = append(subject.Claims, v1alpha1.ClaimRecord{Name: name, UID: string(claim.UID)})
		}
	}
	return subject, nil
}

// nodeOf finds an OSD's Node by the label that Rook pins it with, which need not be the Node's name.
func nodeOf(ctx context.Context, c kubeclient.Reader, deployment *appsv1.Deployment, reportedHost string) (string, error) {
	if deployment == nil || len(deployment.Spec.Template.Spec.NodeSelector) == 0 {
		return reportedHost, nil
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, kubeclient.MatchingLabels(deployment.Spec.Template.Spec.NodeSelector)); err != nil {
		return "", err
	}
	if len(nodes.Items) == 1 {
		return nodes.Items[0].Name, nil
	}
	return reportedHost, nil
}
