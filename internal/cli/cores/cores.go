// Package cores holds the commands on pools of cores.
package cores

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/suggest"
)

// New returns `cores`.
func New(env *cmdenv.Env) *cobra.Command {
	return cmdenv.Group("cores", "Divide the hosts' cores into pools", newInit(env), newDescribe(env), newRemove(env))
}

// cluster is what the commands read.
type cluster struct {
	hosts   []host
	layouts []v1alpha1.CoreLayout
}

// host is a Node, and its StorageNode. That is empty until its agent has reported.
type host struct {
	v1alpha1.StorageNode
	name   string
	labels map[string]string
}

func (h *host) topology() v1alpha1.Topology {
	if h.Status.Topology == nil {
		return v1alpha1.Topology{}
	}
	return *h.Status.Topology
}

func readCluster(ctx context.Context, env *cmdenv.Env) (cluster, error) {
	c, err := env.Client()
	if err != nil {
		return cluster{}, err
	}
	var (
		layouts  v1alpha1.CoreLayoutList
		reported v1alpha1.StorageNodeList
		nodes    metav1.PartialObjectMetadataList
	)
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	for _, list := range []client.ObjectList{&layouts, &reported, &nodes} {
		if err := c.List(ctx, list); err != nil {
			return cluster{}, err
		}
	}
	byName := map[string]v1alpha1.StorageNode{}
	for _, node := range reported.Items {
		byName[node.Name] = node
	}
	found := cluster{layouts: layouts.Items}
	for _, node := range nodes.Items {
		found.hosts = append(found.hosts, host{byName[node.Name], node.Name, node.Labels})
	}
	return found, nil
}

// find returns a host by a name that the user typed.
func (c cluster) find(name string) (*host, error) {
	var names []string
	for i := range c.hosts {
		if c.hosts[i].name == name {
			return &c.hosts[i], nil
		}
		names = append(names, c.hosts[i].name)
	}
	return nil, unknown("host", name, names, "stowage host ls")
}

func unknown(kind, name string, known []string, listing string) error {
	return fmt.Errorf("there is no %s %q%s", kind, name, cmp.Or(suggest.Hint(name, known), "; `"+listing+"` lists them"))
}

// outcome is what the operator last said of the layout's present spec.
func outcome(l *v1alpha1.CoreLayout) reconcile.Outcome {
	return reconcile.Current(l.Status.Conditions, l.Generation)
}
