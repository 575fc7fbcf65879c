// Package service turns Ceph's service specs into Rook's objects, and back.
// Rook's objects stay the one source of truth: we keep no copy of a spec.
package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// kind says where Rook keeps one type of service.
type kind struct {
	typ  string
	rook rook.Kind
	// count and placement are empty for a type that has none.
	count, placement field
	// config holds the type's Ceph options, if Rook takes any.
	config field
	// off is the switch of a type that runs on every host with another daemon.
	off field
	// usual is the count for a spec that gives none, and implied Rook's for an object that gives none.
	usual, implied int
	// most is the highest count that Rook takes, or 0.
	most int
	// maxName is the longest object name that fits the names Rook derives from it, and 0 for a type without ids.
	maxName int
	// app is the pod label by which new services are spread over hosts, with owner if there can be several.
	app, owner string
}

var kinds = []kind{
	{typ: spec.TypeMon, rook: rook.KindCluster, count: "spec.mon.count", placement: "spec.placement.mon",
		config: "spec.cephConfig.mon", usual: 3, implied: 3, most: 9},
	{typ: spec.TypeMgr, rook: rook.KindCluster, count: "spec.mgr.count", placement: "spec.placement.mgr",
		config: "spec.cephConfig.mgr", usual: 2, implied: 1, most: 5},
	{typ: spec.TypeCrash, rook: rook.KindCluster, off: "spec.crashCollector.disable"},
	{typ: spec.TypeExporter, rook: rook.KindCluster, off: "spec.monitoring.metricsDisabled"},
	{typ: spec.TypeOSD, rook: rook.KindCluster},
	{typ: spec.TypeMDS, rook: rook.KindFilesystem, count: "spec.metadataServer.activeCount", placement: "spec.metadataServer.placement",
		usual: 1, implied: 1, most: 50, maxName: 47, app: "rook-ceph-mds", owner: "rook_file_system"},
	{typ: spec.TypeRGW, rook: rook.KindObjectStore, count: "spec.gateway.instances", placement: "spec.gateway.placement",
		config: "spec.gateway.rgwConfig", usual: 1, implied: 1, maxName: 38, app: "rook-ceph-rgw", owner: "rook_object_store"},
	{typ: spec.TypeNFS, rook: rook.KindNFS, count: "spec.server.active", placement: "spec.server.placement",
		usual: 1, implied: 1, maxName: 46, app: "rook-ceph-nfs", owner: "ceph_nfs"},
	{typ: spec.TypeRBDMirror, rook: rook.KindRBDMirror, count: "spec.count", placement: "spec.placement",
		usual: 1, implied: 1, app: "rook-ceph-rbd-mirror"},
	{typ: spec.TypeCephFSMirror, rook: rook.KindFilesystemMirror, placement: "spec.placement", usual: 1, implied: 1, most: 1},
}

func kindOf(serviceType string) (kind, error) {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.typ == serviceType }); i >= 0 {
		return kinds[i], nil
	}
	var types []string
	for _, k := range kinds {
		types = append(types, k.typ)
	}
	return kind{}, fmt.Errorf("there is no service of type %q under Stowage; the types are %s", serviceType, strings.Join(types, ", "))
}

// inCluster tells whether the service is part of the CephCluster, with no object of its own.
func (k kind) inCluster() bool { return k.rook == rook.KindCluster }

func (k kind) hasID() bool { return k.maxName > 0 }

// objects reads the live objects of this kind.
func (k kind) objects(ctx context.Context, c client.Reader, cluster rook.Cluster) ([]*unstructured.Unstructured, error) {
	list := k.rook.NewList()
	if err := c.List(ctx, list, client.InNamespace(cluster.GetNamespace())); err != nil {
		return nil, fmt.Errorf("list the %s objects of %s: %w", k.rook, cluster, err)
	}
	var objects []*unstructured.Unstructured
	for i := range list.Items {
		if item := &list.Items[i]; !k.inCluster() || item.GetName() == cluster.GetName() {
			objects = append(objects, item)
		}
	}
	if k.inCluster() && len(objects) == 0 {
		return nil, fmt.Errorf("%w: %s has just been deleted", rook.ErrNoCluster, cluster)
	}
	return objects, nil
}

// describe names an object in messages.
func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
}
