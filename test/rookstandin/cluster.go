package rookstandin

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
	"github.com/stowage-dev/stowage/test/rookstandin/provision"
)

// cephConfig holds Ceph options by section.
type cephConfig map[string]map[string]string

type count struct {
	Count int `json:"count"`
}

type storageNode struct {
	Name                string `json:"name"`
	provision.Selection `json:",inline"`
}

type clusterSpec struct {
	CephVersion struct {
		Image string `json:"image"`
	} `json:"cephVersion"`
	CephConfig      cephConfig `json:"cephConfig"`
	DataDirHostPath string     `json:"dataDirHostPath"`
	Mon             count      `json:"mon"`
	Mgr             count      `json:"mgr"`
	Placement       map[string]struct {
		Tolerations []corev1.Toleration `json:"tolerations"`
	} `json:"placement"`
	Storage struct {
		UseAllNodes         bool          `json:"useAllNodes"`
		ScheduleAlways      bool          `json:"scheduleAlways"`
		Nodes               []storageNode `json:"nodes"`
		provision.Selection `json:",inline"`
	} `json:"storage"`
}

// A cluster is a CephCluster as one reconcile sees it.
type cluster struct {
	client.Client
	Spec clusterSpec

	object  *unstructured.Unstructured
	release Release
	// These are known once the monitors have been configured.
	fsid string
	ceph cephcli.Admin
}

func (o *operator) view(object *unstructured.Unstructured) (*cluster, error) {
	var fields struct {
		Spec clusterSpec `json:"spec"`
	}
	err := rook.Decode(object, &fields)
	return &cluster{Client: client.NewNamespacedClient(o.Client, object.GetNamespace()), Spec: fields.Spec, object: object, release: o.release}, err
}

func (c *cluster) namespace() string { return c.object.GetNamespace() }

// meta names an object that the CephCluster owns.
func (c *cluster) meta(name string, labels map[string]string) metav1.ObjectMeta {
	owner := metav1.NewControllerRef(c.object, c.object.GroupVersionKind())
	return metav1.ObjectMeta{Namespace: c.namespace(), Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{*owner}}
}

// orchestrate brings the daemons in line with the spec.
func (o *operator) orchestrate(ctx context.Context, c *cluster) (time.Duration, error) {
	if fenced(c.object) {
		return 0, nil
	}
	for _, step := range []struct {
		what string
		run  func(context.Context) error
	}{
		{"Mons", func(ctx context.Context) error {
			if err := c.runMons(ctx); err != nil {
				return err
			}
			return o.configure(ctx, c)
		}},
		{"Mgr(s)", c.runMgrs},
		{"OSDs", c.runOSDs},
	} {
		if err := c.setProgress(ctx, corev1.ConditionTrue, "Configuring Ceph "+step.what); err != nil {
			return 0, err
		}
		if err := step.run(ctx); err != nil {
			slog.ErrorContext(ctx, "the orchestration failed", "error", err)
			return retryAfter, c.setProgress(ctx, corev1.ConditionFalse, "failed to create cluster: "+err.Error())
		}
	}
	return 0, c.setReady(ctx)
}

// configure stores spec.cephConfig in the monitors. Each `ceph` is slow to start, so it sets only what changed.
func (o *operator) configure(ctx context.Context, c *cluster) error {
	done, started := o.configured[c.namespace()]
	var file strings.Builder
	for section, options := range c.Spec.CephConfig {
		fmt.Fprintf(&file, "[%s]\n", section)
		for name, value := range options {
			fmt.Fprintf(&file, "%s = %s\n", name, value)
			if started && done[section][name] != value {
				if _, err := c.ceph.Run(ctx, "config", "set", section, name, value); err != nil {
					return err
				}
			}
		}
	}
	if !started {
		if _, err := c.ceph.Feed(ctx, file.String(), "config", "assimilate-conf", "-i", "-"); err != nil {
			return err
		}
	}
	o.configured[c.namespace()] = maps.Clone(c.Spec.CephConfig)
	return nil
}

// usableNodes returns the nodes that get new daemons of a kind. Any taint keeps
// Rook off a node, even one that would only discourage the scheduler.
func (c *cluster) usableNodes(ctx context.Context, kind string) ([]corev1.Node, error) {
	var nodes corev1.NodeList
	err := c.List(ctx, &nodes)
	always := kind == "osd" && c.Spec.Storage.ScheduleAlways
	return slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		return node.Spec.Unschedulable && !always || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) }
			wellKnown := strings.HasPrefix(taint.Key, "node.kubernetes.io/")
			return (!always || !wellKnown) && !slices.ContainsFunc(c.tolerations(kind), tolerates)
		})
	}), err
}

func (c *cluster) tolerations(kind string) []corev1.Toleration {
	return slices.Concat(c.Spec.Placement["all"].Tolerations, c.Spec.Placement[kind].Tolerations)
}

func hostname(node corev1.Node) string { return node.Labels[corev1.LabelHostname] }

func poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 5*time.Minute, true, done); err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
