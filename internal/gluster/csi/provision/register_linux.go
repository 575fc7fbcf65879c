package provision

import (
	"context"
	"errors"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/printable"
)

const (
	// workers outnumber those that three silent pools can hold up.
	workers      = 4 * rpc.LaneWidth
	firstRetry   = 100 * time.Millisecond
	longestRetry = 20 * time.Second
)

// provisioner is what the reconcilers share.
type provisioner struct {
	// cached is for noticing work; whatever erases or fences is decided from live.
	cached  client.Reader
	live    client.Client
	events  events.EventRecorder
	service volumes
	census  census
}

// volumes is what claims need of the controller service.
type volumes interface {
	csi.ControllerServer
	Choose(request *csi.CreateVolumeRequest) (pool string, err error)
	Reclaim(ctx context.Context, volumeID string, policy v1alpha1.ReclaimPolicy) error
	Abandon(ctx context.Context, id volume.ID) error
}

// Options say where a provisioner works.
type Options struct {
	// Namespace is Stowage's, and has the pools' Secrets.
	Namespace string
	// RunDir is private to the provisioner, and will hold the pools' credentials and mounts.
	RunDir string
}

// Register adds the controllers that drive a service to a manager.
func Register(mgr manager.Manager, live client.Client, service *controller.Service, options Options) error {
	p := &provisioner{live: live, service: service}
	service.Cluster = p
	pools := &mounts{cached: mgr.GetCache(), live: live, service: service, Options: options, running: map[string]*mounted{}}
	return errors.Join(
		mgr.Add(manager.RunnableFunc(pools.stopAllAtEnd)),
		add(mgr, "pool-mounts", &v1alpha1.StoragePool{}, pools.reconcile),
		p.register(mgr),
	)
}

func (p *provisioner) register(mgr manager.Manager) error {
	p.cached, p.events = mgr.GetCache(), mgr.GetEventRecorder(v1alpha1.PoolDriver)
	return errors.Join(
		add(mgr, "provision", &corev1.PersistentVolumeClaim{}, p.provision, predicate.Funcs{UpdateFunc: beyondIntent}, only(needsProvisioning)),
		add(mgr, "resize", &corev1.PersistentVolumeClaim{}, p.resize, only(needsResizing)),
		add(mgr, "reclaim", &corev1.PersistentVolume{}, p.reclaim, only(needsReclaiming)),
	)
}

func add(mgr manager.Manager, name string, kind client.Object, work reconcile.Func, filters ...predicate.Predicate) error {
	return builder.ControllerManagedBy(mgr).Named(name).
		For(kind, builder.WithPredicates(filters...)).
		WithOptions(ctrlcontroller.Options{
			MaxConcurrentReconciles: workers, SkipNameValidation: new(true),
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, longestRetry),
		}).Complete(work)
}

func only[T client.Object](wanted func(T) bool) predicate.Predicate {
	return predicate.NewPredicateFuncs(func(o client.Object) bool { return wanted(o.(T)) })
}

// report shows a failure on an object, and has the work tried again, for ever.
func (p *provisioner) report(object runtime.Object, reason string, err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || status.Code(err) == codes.Aborted {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		p.warn(object, reason, status.Convert(err).Message())
	}
	return reconcile.Result{}, err
}

func (p *provisioner) warn(object runtime.Object, reason, message string) {
	p.events.Eventf(object, nil, corev1.EventTypeWarning, reason, reason, "%s", printable.Note(message))
}
