package service

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/internal/kube"
)

// preserveFlags keep a deleted object's data. Rook reads them from the object
// that carries the deletion timestamp, so it cannot see the deletion without them.
var preserveFlags = map[rook.Kind][]field{
	rook.KindFilesystem:  {"spec.preserveFilesystemOnDelete", "spec.preservePoolsOnDelete"},
	rook.KindObjectStore: {"spec.preservePoolsOnDelete"},
}

// Removal is the checked removal of one service.
type Removal struct {
	// Pools are those that the service's object defines.
	Pools    []string
	Warnings []string

	client     client.Client
	kind       kind
	object     *unstructured.Unstructured
	cluster    rook.Cluster
	deleteData bool
}

// PlanRemoval checks that a service can be removed, and writes nothing. It returns nil if there is no such service.
func PlanRemoval(ctx context.Context, c client.Client, cluster rook.Cluster, name string, deleteData bool) (*Removal, error) {
	k, id, err := parseName(name)
	if err != nil {
		return nil, err
	}
	if k.inCluster() {
		return nil, fmt.Errorf("%s cannot be removed: %s", name, k.whyItStays(cluster))
	}
	objects, err := k.objects(ctx, c, cluster)
	if err != nil {
		return nil, err
	}
	object, rival := k.find(objects, id)
	if rival != nil {
		return nil, fmt.Errorf("there is no service %s, but there is %s; name that one to remove it", name, k.serviceName(k.idOf(rival)))
	}
	if object == nil {
		return nil, nil
	}
	r := &Removal{Pools: poolNames(object), client: c, kind: k, object: object, cluster: cluster, deleteData: deleteData}
	if deleteData && len(r.Pools) == 0 {
		return nil, fmt.Errorf("%s defines no pools, so Rook would delete no data with it; leave out --delete-data", describe(object))
	}
	if err := r.mindGitOps(); err != nil {
		return nil, err
	}
	if k.rook == rook.KindObjectStore && !deleteData && len(r.Pools) > 0 {
		r.Warnings = append(r.Warnings, "Rook deletes the store's realm and zone even when it keeps the pools; it waits while the store has buckets")
	}
	if k.rook == rook.KindFilesystem && !deleteData {
		r.Warnings = append(r.Warnings, "Ceph reports HEALTH_ERR for a file system that has no MDS, until you apply it again or remove it with `ceph fs rm`, which keeps the pools")
	}
	// Find a missing permission now, not between the two writes.
	if err := c.Delete(ctx, object.DeepCopy(), client.DryRunAll); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("delete %s: %w", describe(object), err)
	}
	return r, nil
}

// mindGitOps guards the pools against a source that lacks the preserve flag. Its tool can set the
// flag back while Rook holds the deleted object, and makes the object again without it.
func (r *Removal) mindGitOps() error {
	owner, owned := rook.ManagedBy(r.object)
	if !owned {
		return nil
	}
	warning := fmt.Sprintf("%s owns %s and will create it again; remove it from that source too", owner, describe(r.object))
	if !r.deleteData && len(r.Pools) > 0 {
		flag := preserveFlags[r.kind.rook][0]
		if _, sets := rook.FieldManagedBy(r.object, flag.path()...); sets && flag.get(r.object) == false {
			return fmt.Errorf("%s sets %s to false in %s, and could do so again before Rook deletes it, which would erase the pools; set it to true in that source first", owner, flag, describe(r.object))
		}
		warning += fmt.Sprintf(", but only once it has %s: true there, or Rook erases the pools then", flag)
	}
	r.Warnings = append(r.Warnings, warning)
	return nil
}

func (k kind) whyItStays(cluster rook.Cluster) string {
	switch {
	case k.off != "":
		return fmt.Sprintf("it is part of %s; set %s there to switch it off", cluster, k.off)
	case k.typ == spec.TypeOSD:
		return "it stands for the OSDs outside any drive group; `stowage rm osd.ID` removes a drive group"
	default:
		return "Ceph needs it; `stowage apply " + k.typ + "` changes its count and hosts"
	}
}

// Erases lists what Rook destroys when it is told to delete the data.
func (r *Removal) Erases() []string {
	var items []string
	for _, pool := range r.Pools {
		items = append(items, "pool "+pool)
	}
	if r.kind.rook == rook.KindFilesystem {
		return append(items, "the file system "+r.object.GetName()+", and any other pool that was added to it")
	}
	return append(items, "pool .rgw.root, if this is the last object store")
}

// Commit sets the preserve flags, and then deletes exactly the version of the object that has them.
func (r *Removal) Commit(ctx context.Context) error {
	err := kube.RetryOnConflict(func() error {
		object := r.object.DeepCopy()
		if _, err := kube.Update(ctx, r.client, object, func() error { return r.prepare(object) }); err != nil {
			return err
		}
		if len(r.Pools) > 0 {
			if err := r.record(ctx, object); err != nil {
				return err
			}
		}
		return r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())})
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", describe(r.object), err)
	}
	return nil
}

func (r *Removal) record(ctx context.Context, object *unstructured.Unstructured) error {
	if r.deleteData {
		return forgetPools(ctx, r.client, object)
	}
	return rememberPools(ctx, r.client, r.cluster, object)
}

func (r *Removal) prepare(object *unstructured.Unstructured) error {
	if object.GetUID() != r.object.GetUID() {
		return errors.New("someone has replaced it in the meantime; look at it with `stowage ls`, and run the command again")
	}
	if r.deleteData && !same(poolNames(object), r.Pools) {
		return errors.New("its pools are no longer those that you confirmed; run the command again")
	}
	for _, flag := range preserveFlags[r.kind.rook] {
		if flag.isTrue(object) == r.deleteData {
			flag.set(object, !r.deleteData)
		}
	}
	// Rook would not notice the deletion of a paused object.
	setPaused(object, false)
	return nil
}

// Progress tells whether Rook has let the object go, and if not, what holds it.
func (r *Removal) Progress(ctx context.Context) (status string, done bool, err error) {
	object := r.kind.rook.New("", "")
	err = r.client.Get(ctx, client.ObjectKeyFromObject(r.object), object)
	if apierrors.IsNotFound(err) || err == nil && object.GetUID() != r.object.GetUID() {
		return describe(r.object) + " is gone", true, nil
	}
	if err != nil {
		return "", false, err
	}
	seen, err := statusOf(object)
	if err != nil {
		return "", false, err
	}
	status = "waiting for Rook to delete " + describe(object)
	for _, condition := range seen.Conditions {
		if condition.Type == "DeletionIsBlocked" && condition.Status == "True" {
			status += ": " + condition.Message
		}
	}
	return status, false, nil
}
