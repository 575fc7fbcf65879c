package apply_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/service"
)

// The finalizer holds a deleted object as Rook would find it.
const (
	held          = "metadata: {finalizers: [test.stowage.dev/rook], labels: {do_not_reconcile: 'true'}}\n"
	theirFS       = held + "spec: {metadataPool: {replicated: {size: 2}}, dataPools: [{name: fast, replicated: {size: 2}}], metadataServer: {activeCount: 1}}"
	theirStore    = held + "spec: {metadataPool: {replicated: {size: 2}}, dataPool: {replicated: {size: 2}}, gateway: {port: 80}}"
	letGo         = "metadata: {finalizers: null}"
	keepsFS       = "spec.preserveFilesystemOnDelete"
	keepsThePools = "spec.preservePoolsOnDelete"
)

func (c cluster) deleted(kind rook.Kind, name string) bool {
	return c.get(kind, name).GetDeletionTimestamp() != nil
}

func TestRemoveKeepsSomeoneElsesData(t *testing.T) {
	c := newCluster(t)
	c.create(rook.KindFilesystem, "home", theirFS)
	c.create(rook.KindObjectStore, "s3", theirStore)
	unchanged := c.frozen()
	contains(t, c.prints("mds.home: removed; its pools stay (dry run)", "rm", "mds.home", "--dry-run").Stderr, "HEALTH_ERR")
	unchanged()

	for range 2 {
		c.prints("mds.home: removed; its pools stay", "rm", "mds.home", "--force")
		c.prints("rgw.s3: removed; its pools stay", "rm", "rgw.s3")
	}
	c.has(rook.KindFilesystem, "home", keepsFS, "true", "metadata.labels", "null")
	c.has(rook.KindObjectStore, "s3", keepsThePools, "true")
	if !c.deleted(rook.KindFilesystem, "home") || !c.deleted(rook.KindObjectStore, "s3") {
		t.Error("the objects were not deleted")
	}
	c.Run(t, "apply", "mds", "home").Fails(t, 1, "being deleted")

	c.patch(rook.KindFilesystem, "home", letGo)
	c.prints("mds.home: no change; there is no such service", "rm", "mds.home")
	contains(t, c.prints("mds.home: created", "apply", "mds", "home").Stderr, "takes over the pools")
	c.has(rook.KindFilesystem, "home", "spec.dataPools", "[{name: fast, replicated: {size: 2}}]", "spec.metadataPool.replicated.size", "2")
}

func TestRemoveMindsASourceThatWouldEraseThePools(t *testing.T) {
	c := newCluster(t)
	const owned = "metadata: {annotations: {argocd.argoproj.io/tracking-id: 'rook:x'}}"
	c.create(rook.KindFilesystem, "home", theirFS)
	c.patch(rook.KindFilesystem, "home", owned)
	contains(t, c.OK(t, "rm", "mds.home", "--dry-run").Stderr, "only once it has "+keepsFS+": true")

	c.patch(rook.KindFilesystem, "home", "spec: {preserveFilesystemOnDelete: false}")
	c.create(rook.KindObjectStore, "s3", theirStore)
	c.patch(rook.KindObjectStore, "s3", owned+"\nspec: {preservePoolsOnDelete: false}")
	unchanged := c.frozen()
	c.Run(t, "rm", "mds.home").Fails(t, 1, "Argo CD application rook sets "+keepsFS+" to false")
	c.Run(t, "rm", "rgw.s3").Fails(t, 1, keepsThePools+" to false")
	unchanged()

	c.patch(rook.KindObjectStore, "s3", "spec: {preservePoolsOnDelete: true}")
	c.prints("rgw.s3: removed; its pools stay", "rm", "rgw.s3")
}

func TestDeleteDataListsAndAsks(t *testing.T) {
	c := newCluster(t)
	c.create(rook.KindFilesystem, "home", theirFS)
	c.patch(rook.KindFilesystem, "home", "spec: {preserveFilesystemOnDelete: true, preservePoolsOnDelete: true}")
	unchanged := c.frozen()
	for _, answer := range []string{"", "y\n"} {
		c.with(answer).Run(t, "rm", "mds.home", "--delete-data").Fails(t, 1, "pool home-metadata", "pool home-fast", "not confirmed")
	}
	unchanged()
	c.with("yes\n").OK(t, "rm", "mds.home", "--delete-data")
	c.has(rook.KindFilesystem, "home", keepsFS, "false", keepsThePools, "false")

	c.patch(rook.KindFilesystem, "home", letGo)
	c.OK(t, "apply", "mds", "home")
	c.has(rook.KindFilesystem, "home", "spec.metadataPool.replicated.size", "3")
}

func TestRemoveErasesOnlyWhatWasConfirmed(t *testing.T) {
	for phrase, meanwhile := range map[string]func(cluster){
		"replaced": func(c cluster) {
			c.patch(rook.KindFilesystem, "home", letGo)
			c.must(c.client.Delete(c.t.Context(), c.get(rook.KindFilesystem, "home")))
			c.create(rook.KindFilesystem, "home", theirFS)
		},
		"no longer those": func(c cluster) {
			c.patch(rook.KindFilesystem, "home", "spec: {dataPools: [{name: precious, replicated: {size: 3}}]}")
		},
	} {
		c := newCluster(t)
		c.create(rook.KindFilesystem, "home", theirFS)
		removal, err := service.PlanRemoval(t.Context(), c.client, rook.Cluster{Unstructured: c.get(rook.KindCluster, "ceph")}, "mds.home", true)
		c.must(err)
		meanwhile(c)
		unchanged := c.frozen()
		if err := removal.Commit(t.Context()); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %v, want %q", err, phrase)
		}
		unchanged()
	}
}

func TestRemoveRefuses(t *testing.T) {
	c := newCluster(t)
	c.OK(t, "apply", "rgw", "a-b")
	defer c.frozen()()
	c.Run(t, "rm", "mon").Fails(t, 1, "Ceph needs it")
	c.Run(t, "rm", "mds").Fails(t, 1, "mds.ID")
	c.Run(t, "rm", "rgw.a.b").Fails(t, 1, "there is rgw.a-b")
}
