package faults

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/recorder"
)

// stepped is one life of a manager. Its controllers have their real watches and no workers, and its cache moves only when told.
type stepped struct {
	manager.Manager // what it does not implement panics

	now    func() time.Time
	live   client.WithWatch
	cached *store
	queues []*queue

	mu      sync.Mutex // sources start side by side
	watches []watch
}

type watch struct {
	kind    schema.GroupVersionKind
	like    client.Object
	handler toolscache.ResourceEventHandler
}

func (m *stepped) GetScheme() *runtime.Scheme           { return m.live.Scheme() }
func (m *stepped) GetRESTMapper() meta.RESTMapper       { return m.live.RESTMapper() }
func (m *stepped) GetLogger() logr.Logger               { return logr.Discard() }
func (m *stepped) GetAPIReader() client.Reader          { return m.live }
func (m *stepped) GetFieldIndexer() client.FieldIndexer { return m.cached }
func (m *stepped) GetCache() cache.Cache                { return steppedCache{store: m.cached, manager: m} }

func (m *stepped) GetEventRecorder(string) recorder.EventRecorder { return &events.FakeRecorder{} }

func (m *stepped) GetClient() client.Client {
	return interceptor.NewClient(m.live, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			return m.cached.Get(ctx, name, into)
		},
		List: func(ctx context.Context, _ client.WithWatch, into client.ObjectList, opts ...client.ListOption) error {
			return m.cached.List(ctx, into, opts...)
		},
	})
}

// GetControllerOptions allows a warm-up, which starts a controller's watches and nothing else.
func (m *stepped) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), EnableWarmup: new(true), RecoverPanic: new(false), Logger: logr.Discard()}
}

type controller interface {
	reconcile.Reconciler
	Warmup(context.Context) error
}

func (m *stepped) Add(runnable manager.Runnable) error {
	c, ok := runnable.(controller)
	if !ok {
		return fmt.Errorf("only controllers can be stepped, and %T is none", runnable)
	}
	q := &queue{controller: c, now: m.now, due: map[reconcile.Request]time.Time{}}
	m.queues = append(m.queues, q)
	// A manager has no say in its controllers' queues, and their type is internal.
	reflect.ValueOf(c).Elem().FieldByName("NewQueue").Set(reflect.ValueOf(
		func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q
		}))
	return nil
}

func (m *stepped) watched(kind schema.GroupVersionKind) bool {
	return slices.ContainsFunc(m.watches, func(w watch) bool { return w.kind == kind })
}

// notify tells the watches that an object went from one version to another.
func (m *stepped) notify(k key, before, after version) {
	for _, w := range m.watches {
		switch {
		case w.kind != k.GroupVersionKind, before == nil && after == nil:
		case before == nil:
			w.handler.OnAdd(shaped(after, w.like), false)
		case after == nil:
			w.handler.OnDelete(shaped(before, w.like))
		default:
			w.handler.OnUpdate(shaped(before, w.like), shaped(after, w.like))
		}
	}
}

type steppedCache struct {
	unimplemented
	*store
	manager *stepped
}

type unimplemented struct{ cache.Cache }

func (c steppedCache) WaitForCacheSync(context.Context) bool { return true }

func (c steppedCache) GetInformer(_ context.Context, like client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return informer{manager: c.manager, like: like}, nil
}

type informer struct {
	cache.Informer
	manager *stepped
	like    client.Object
}

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	m := i.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watches = append(m.watches, watch{kindOf(i.like, m.GetScheme()), i.like, handler})
	return synced{}, nil
}

type synced struct {
	toolscache.ResourceEventHandlerRegistration
}

func (synced) HasSynced() bool { return true }

// queue holds a controller's requests, each with the time at which it is due.
type queue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	controller controller
	now        func() time.Time
	due        map[reconcile.Request]time.Time
}

func (q *queue) Add(request reconcile.Request) { q.AddAfter(request, 0) }
func (q *queue) ShutDown()                     {}

func (q *queue) AddAfter(request reconcile.Request, wait time.Duration) {
	if at, queued := q.due[request]; !queued || q.now().Add(wait).Before(at) {
		q.due[request] = q.now().Add(wait)
	}
}

// take removes the requests that are due.
func (q *queue) take() []reconcile.Request {
	requests := slices.DeleteFunc(slices.Collect(maps.Keys(q.due)), func(r reconcile.Request) bool { return q.due[r].After(q.now()) })
	slices.SortFunc(requests, func(a, b reconcile.Request) int { return strings.Compare(a.String(), b.String()) })
	for _, request := range requests {
		delete(q.due, request)
	}
	return requests
}
