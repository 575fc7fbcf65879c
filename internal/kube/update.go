package kube

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// conflictBackoff outlasts dozens of racing writers: each round has one winner.
var conflictBackoff = wait.Backoff{Steps: 60, Duration: 10 * time.Millisecond, Factor: 1.06, Jitter: 1}

// RetryOnConflict runs a read-change-write again for as long as other writers get in first.
func RetryOnConflict(attempt func() error) error {
	return retry.RetryOnConflict(conflictBackoff, attempt)
}

// Patch sends only the fields in which after differs from before, and fails
// with a conflict if the object has changed since before was read. It sends
// nothing when they are equal.
func Patch(ctx context.Context, c client.Writer, before, after client.Object, opts ...client.PatchOption) (changed bool, err error) {
	if equality.Semantic.DeepEqual(before, after) {
		return false, nil
	}
	return true, c.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), opts...)
}

// Update reads the object that obj names into obj, lets change edit it, and
// patches the difference. After a conflict it starts over, so change must
// decide from obj alone, and c must not read from a cache.
func Update(ctx context.Context, c client.Client, obj client.Object, change func() error, opts ...client.PatchOption) (changed bool, err error) {
	key, kind := client.ObjectKeyFromObject(obj), obj.GetObjectKind().GroupVersionKind()
	err = RetryOnConflict(func() error {
		// Decoding merges into what is there, which would keep the last round's edit.
		reflect.ValueOf(obj).Elem().SetZero()
		obj.GetObjectKind().SetGroupVersionKind(kind)
		if err := c.Get(ctx, key, obj); err != nil {
			return err
		}
		before := obj.DeepCopyObject().(client.Object)
		if err := change(); err != nil {
			return err
		}
		changed, err = Patch(ctx, c, before, obj, opts...)
		return err
	})
	return changed && err == nil, err
}
