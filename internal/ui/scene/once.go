package scene

import (
	"context"
	"reflect"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// listOnce serves one reading. Several listings want the same whole list, such as the StorageNodes: it
// is fetched once, and they all see the same moment. They share its items, and so must not change them.
type listOnce struct {
	client.Reader
	lists sync.Map
}

func (l *listOnce) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	switch list.(type) {
	case *v1alpha1.StorageNodeList, *v1alpha1.StoragePoolList, *v1alpha1.CoreLayoutList:
		if len(options) == 0 {
			return l.shared(ctx, list)
		}
	}
	return l.Reader.List(ctx, list, options...)
}

func (l *listOnce) shared(ctx context.Context, list client.ObjectList) error {
	fetch, _ := l.lists.LoadOrStore(reflect.TypeOf(list), sync.OnceValues(func() (client.ObjectList, error) {
		fetched := list.DeepCopyObject().(client.ObjectList)
		return fetched, l.Reader.List(ctx, fetched)
	}))
	fetched, err := fetch.(func() (client.ObjectList, error))()
	reflect.ValueOf(list).Elem().Set(reflect.ValueOf(fetched).Elem())
	return err
}
