package daemon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// Lister lists the daemons of one cluster. It needs to read pods. Nodes,
// Deployments and Stowage's kinds add to the answer where the user may read them.
type Lister struct {
	core    coreclient.CoreV1Interface
	apps    appsclient.AppsV1Interface
	client  client.Reader
	cluster rook.Cluster
}

// NewLister returns a Lister. It sends no request.
func NewLister(config *rest.Config, c client.Reader, cluster rook.Cluster) (*Lister, error) {
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	l := &Lister{client: c, cluster: cluster}
	if l.core, err = coreclient.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	if l.apps, err = appsclient.NewForConfigAndClient(config, transport); err != nil {
		return nil, err
	}
	return l, nil
}

// List reads the daemons that match, live, sorted by name.
func (l *Lister) List(ctx context.Context, filter Filter) ([]Daemon, error) {
	wanted := filter.wantedType()
	if wanted != "" && !slices.Contains(Types(), wanted) {
		return []Daemon{}, nil
	}
	var (
		choice      = selector(l.cluster.GetNamespace(), wanted)
		daemons     []Daemon
		deployments []string
		nodes       []corev1.Node
		groups      osdGroups
	)
	reads, readCtx := errgroup.WithContext(ctx)
	reads.Go(func() (err error) { daemons, err = l.pods(readCtx, choice); return err })
	reads.Go(func() (err error) { deployments, err = l.deploymentNames(readCtx, choice); return optional(err) })
	reads.Go(func() (err error) { nodes, err = l.nodes(readCtx); return optional(err) })
	if wanted == "" || wanted == TypeOSD {
		reads.Go(func() (err error) { groups, err = l.osdGroups(readCtx); return err })
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	podless, err := l.podless(ctx, deployments, daemons)
	if err != nil {
		return nil, err
	}
	daemons = current(append(daemons, podless...))
	place(daemons, nodes)
	now := metav1.NewMicroTime(time.Now())
	for i := range daemons {
		daemons[i].LastRefresh = now
		groups.assign(&daemons[i])
	}
	daemons = slices.DeleteFunc(daemons, func(d Daemon) bool { return !filter.Matches(&d) })
	if filter.Host != "" && len(daemons) == 0 && len(nodes) > 0 {
		if _, err := inventory.Find(inventory.FromNodes(nodes, corev1.LabelHostname), filter.Host); err != nil {
			return nil, err
		}
	}
	return daemons, l.addVersions(ctx, daemons)
}

// optional forgives the lack of a permission that the listing can do without.
func optional(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (l *Lister) pods(ctx context.Context, selector string) ([]Daemon, error) {
	namespace := l.cluster.GetNamespace()
	body, err := l.core.RESTClient().Get().Namespace(namespace).Resource("pods").Param("labelSelector", selector).
		SetHeader("Accept", runtime.ContentTypeProtobuf).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the pods in namespace %s: %w", namespace, err)
	}
	defer body.Close()
	daemons := []Daemon{}
	if err := eachPod(body, func(pod *corev1.Pod) { daemons = append(daemons, FromPod(pod)) }); err != nil {
		return nil, fmt.Errorf("read the pods in namespace %s: %w; try again", namespace, err)
	}
	return daemons, nil
}

func (l *Lister) nodes(ctx context.Context) ([]corev1.Node, error) {
	list, err := l.core.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list the nodes: %w", err)
	}
	return list.Items, nil
}

// place adds what only the Nodes tell: where a waiting pod is bound for, and that a silent node's word is old.
func place(daemons []Daemon, nodes []corev1.Node) {
	offline := map[string]bool{}
	for i := range nodes {
		offline[nodes[i].Name] = inventory.StatusOf(&nodes[i]) == inventory.Offline
	}
	for i := range daemons {
		d := &daemons[i]
		if len(d.pinnedTo) > 0 {
			d.Hostname = pinnedHost(d.pinnedTo, nodes)
		} else if offline[d.Hostname] && !d.finished {
			d.set(Unknown, "host "+d.Hostname+" is offline")
		}
	}
}

// pinnedHost is the only node that a selector allows. Without the Nodes, the hostname label is the best guess.
func pinnedHost(pinnedTo map[string]string, nodes []corev1.Node) string {
	allowed := labels.SelectorFromValidatedSet(pinnedTo)
	var names []string
	for i := range nodes {
		if allowed.Matches(labels.Set(nodes[i].Labels)) {
			names = append(names, nodes[i].Name)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return pinnedTo[corev1.LabelHostname]
}
