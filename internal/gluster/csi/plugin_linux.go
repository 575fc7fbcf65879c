package csi

import (
	"context"
	"errors"
	"runtime/debug"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/csi/rpc"
)

const (
	watchInterval = 3 * time.Second
	apiTimeout    = 15 * time.Second
	// leanGC trades a little time for memory in the parts that run on every node.
	leanGC = 25
)

func runNodePlugin(ctx context.Context, name string, dirs node.Dirs) error {
	if name == "" {
		return errors.New("the node plugin needs --node")
	}
	debug.SetGCPercent(leanGC)
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	cfg.Timeout = apiTimeout
	api, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return err
	}
	service, registrar := &node.Service{Node: name, Dirs: dirs, Cluster: cluster{api, name}}, &node.Registrar{Dirs: dirs}
	socket, err := rpc.Listen(dirs.Socket())
	if err != nil {
		return err
	}
	spec.RegisterIdentityServer(socket, rpc.Identity{})
	spec.RegisterNodeServer(socket, service)
	// Second, because the kubelet calls the driver as soon as it sees this socket.
	announcement, err := rpc.Listen(dirs.RegistrationSocket())
	if err != nil {
		return err
	}
	registration.RegisterRegistrationServer(announcement, registrar)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return socket.Run(ctx) })
	group.Go(func() error { return announcement.Run(ctx) })
	group.Go(func() error { return serveReadiness(ctx, registrar.Ready) })
	service.Watch(ctx, watchInterval)
	return group.Wait()
}

// cluster implements node.Cluster with no cache and no watch.
type cluster struct {
	api  kubernetes.Interface
	node string
}

func (c cluster) NodeUID(ctx context.Context) (string, error) {
	found, err := c.api.CoreV1().Nodes().Get(ctx, c.node, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return string(found.UID), nil
}

func (c cluster) Warn(ctx context.Context, pod node.Pod, reason, message string) error {
	if pod.Name == "" {
		return nil
	}
	_, err := c.api.EventsV1().Events(pod.Namespace).Create(ctx, &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{GenerateName: "stowage-"},
		Regarding:           corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(pod.UID)},
		EventTime:           metav1.NowMicro(),
		ReportingController: v1alpha1.PoolDriver, ReportingInstance: c.node[:min(len(c.node), 128)],
		Type: corev1.EventTypeWarning, Action: reason, Reason: reason, Note: message,
	}, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil // nobody is left to tell
	}
	return err
}
