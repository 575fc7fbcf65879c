package pool

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

// nameTakenError says that someone else's object has a name that the pool needs.
type nameTakenError struct{ object client.Object }

func (e nameTakenError) Error() string {
	return fmt.Sprintf("%s %s exists and is not this pool's; delete it, or make the pool under another name",
		reflect.TypeOf(e.object).Elem().Name(), e.object.GetName())
}

// object is a pointer to a Kubernetes type.
type object[T any] interface {
	*T
	client.Object
}

// ensure creates want, or lets edit bring the pool's existing object up to date. It returns what is stored.
func ensure[T any, P object[T]](ctx context.Context, c client.Client, want P, edit func(have P)) (P, error) {
	have := P(new(T))
	have.SetNamespace(want.GetNamespace())
	have.SetName(want.GetName())
	_, err := kube.Update(ctx, c, have, func() error {
		if !samePool(have, want) {
			return nameTakenError{have}
		}
		edit(have)
		return nil
	})
	if apierrors.IsNotFound(err) {
		have = want.DeepCopyObject().(P)
		err = c.Create(ctx, have)
	}
	return have, err
}

func samePool(a, b client.Object) bool {
	return a.GetLabels()[v1alpha1.PoolLabel] == b.GetLabels()[v1alpha1.PoolLabel]
}

func ensureSecret(ctx context.Context, c client.Client, want *corev1.Secret) error {
	_, err := ensure(ctx, c, want, func(have *corev1.Secret) {
		have.Data = want.Data
		if have.Annotations == nil {
			have.Annotations = map[string]string{}
		}
		maps.Copy(have.Annotations, want.Annotations)
	})
	return err
}

// remove deletes the object that want names, if it is the pool's.
func remove(ctx context.Context, c client.Client, want client.Object) error {
	have := reflect.New(reflect.TypeOf(want).Elem()).Interface().(client.Object)
	if err := c.Get(ctx, client.ObjectKeyFromObject(want), have); err != nil || !samePool(have, want) {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(c.Delete(ctx, have, client.Preconditions{UID: new(have.GetUID())}))
}
