package kube

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// informerPageSize is small, since an OSD's Deployment is large until it is trimmed.
const informerPageSize = 200

// NewPagingInformer is for a cache whose transforms shrink objects in place. From a server that cannot
// stream a list, the usual informer holds every object whole before it trims the first. This one trims each page.
func NewPagingInformer(source cache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	informer := &pagingInformer{source: cache.ToListerWatcherWithContext(source)}
	pages := &cache.ListWatch{ListWithContextFunc: informer.page, WatchFuncWithContext: informer.source.WatchWithContext}
	informer.SharedIndexInformer = cache.NewSharedIndexInformer(pages, kind, resync, indexers)
	return informer
}

type pagingInformer struct {
	cache.SharedIndexInformer
	source cache.ListerWatcherWithContext
	trim   cache.TransformFunc
}

func (i *pagingInformer) SetTransform(trim cache.TransformFunc) error {
	i.trim = trim
	return i.SharedIndexInformer.SetTransform(trim)
}

func (i *pagingInformer) page(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	// A caller that sets no limit would take the first page for the whole list.
	if options.Limit > 0 {
		// For the version "0", the server ignores the limit.
		options.Limit, options.ResourceVersion = informerPageSize, ""
	}
	list, err := i.source.ListWithContext(ctx, options)
	if err != nil || i.trim == nil {
		return list, err
	}
	return list, meta.EachListItem(list, func(object runtime.Object) error {
		_, err := i.trim(object)
		return err
	})
}
