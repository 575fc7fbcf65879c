package kube_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/features"
	featuretesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/expect"
)

func TestAListThatCannotBeStreamedIsTrimmedPageByPage(t *testing.T) {
	featuretesting.SetFeatureDuringTest(t, features.WatchListClient, false)
	server := apiserver.New(t, apiserver.Options{})
	maps := kubernetes.NewForConfigOrDie(server.Config).CoreV1().ConfigMaps(server.Namespace(t))
	const count = 250
	for i := range count {
		_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", i)}, Data: map[string]string{"bulk": "x"}}, metav1.CreateOptions{})
		expect.NoError(t, err)
	}

	var whole, peak atomic.Int64
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page, err := maps.List(ctx, options)
			peak.Store(max(peak.Load(), whole.Add(int64(len(page.Items)))))
			return page, err
		},
		WatchFuncWithContext: maps.Watch,
	}
	informer := kube.NewPagingInformer(source, &corev1.ConfigMap{}, 0, nil)
	expect.NoError(t, informer.SetTransform(func(object any) (any, error) {
		if m := object.(*corev1.ConfigMap); m.Data != nil {
			m.Data = nil
			whole.Add(-1)
		}
		return object, nil
	}))
	go informer.RunWithContext(t.Context())
	expect.Until(t, "the informer has synced", informer.HasSynced)
	if cached := len(informer.GetStore().List()); cached != count || peak.Load() >= count {
		t.Errorf("the cache has %d of %d objects, and held %d untrimmed at once", cached, count, peak.Load())
	}
}
