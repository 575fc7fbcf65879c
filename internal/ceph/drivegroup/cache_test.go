package drivegroup_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
)

// freezeCache has the cache show the hosts as they are now, until thaw.
func (b *bed) freezeCache() (thaw func()) {
	var nodes corev1.NodeList
	b.must(b.c.List(b.Context(), &nodes))
	reports := b.nodes()
	b.operator.Cache = interceptor.NewClient(b.c, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			switch list := list.(type) {
			case *corev1.NodeList:
				list.Items = nodes.Items
			case *v1alpha1.StorageNodeList:
				list.Items = reports
			default:
				return c.List(ctx, list, opts...)
			}
			return nil
		},
	})
	return func() { b.operator.Cache = b.c }
}

// onHostRequest reports each live request for a Node or a StorageNode, by its name. A list has the name "all".
func (b *bed) onHostRequest(seen func(verb, host string)) {
	isHost := func(object any) bool { return strings.Contains(fmt.Sprintf("%T", object), "Node") }
	b.operator.Live = interceptor.NewClient(b.process.Client(b.c), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, opts ...client.GetOption) error {
			if isHost(object) {
				seen("get", key.Name)
			}
			return c.Get(ctx, key, object, opts...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			if isHost(list) {
				seen("list", "all")
			}
			return c.List(ctx, list, opts...)
		},
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if isHost(object) {
				seen("patch", object.GetName())
			}
			return c.Patch(ctx, object, patch, opts...)
		},
	})
}

func TestOneNewDiskCausesRequestsForItsHostOnly(t *testing.T) {
	b := newBed(t, "{}")
	for _, name := range []string{"n1", "n2", "n3"} {
		b.addHost(name, hdd("sdb", name))
	}
	b.apply(spinning)
	b.settle()
	var requests []string
	b.onHostRequest(func(verb, host string) { requests = append(requests, verb+":"+host) })
	b.plug("n2", hdd("sdc", "new"))
	b.settle()
	b.expect("listed", b.listed(), "n1", "n2", "n3", "new")
	b.expect("requests", requests, "patch:n2", "get:n2", "get:n2")
}

func TestAnAnswerThatOnlyTheCacheStillShowsHandsNothingOver(t *testing.T) {
	for name, change := range map[string]func(*bed){
		"the disk is in use": func(b *bed) {
			b.report("n1", func(n *v1alpha1.StorageNode) { n.Status.Disks[0].Unavailable = []string{"mounted"} })
		},
		"a replacement awaits a disk": func(b *bed) {
			b.must(claim.Change(b.Context(), b.c, "n1", func(n *v1alpha1.StorageNode) error {
				n.Spec.AwaitingDisk = []string{"osd-1"}
				return nil
			}))
		},
		"the node is cordoned": func(b *bed) {
			var node corev1.Node
			b.must(b.c.Get(b.Context(), client.ObjectKey{Name: "n1"}, &node))
			node.Spec.Unschedulable = true
			b.must(b.c.Update(b.Context(), &node))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, "{}")
			b.addHost("n1", hdd("sdb", "a"))
			b.addHost("n2", hdd("sdb", "b"))
			b.apply(spinning)
			b.pass()
			b.answer()
			b.freezeCache()
			change(b)
			b.pass()
			b.expect("listed", b.listed(), "b")
		})
	}
}

func TestAnEarlierAnswerInTheCacheIsNotTakenForTheNewOne(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.editCluster(func(c *unstructured.Unstructured) {
		c.SetLabels(map[string]string{"argocd.argoproj.io/instance": "rook"})
	})
	b.apply(spinning)
	b.pass()
	b.answer()
	b.restart()
	thaw := b.freezeCache()
	b.pass()
	b.pass()
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingAgent, "n1")
	thaw()
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupAwaitingPatch, "n1")
}

// Asking all hosts takes longer than a look lasts, as on thousands of hosts or a slow API server.
func TestSlowClaimsStillEndInAHandover(t *testing.T) {
	b := newBed(t, "{}")
	var all []string
	for i := range 8 {
		all = append(all, fmt.Sprint("n", i))
		b.addHost(all[i], hdd("sdb", all[i]))
	}
	b.apply(spinning)
	b.onHostRequest(func(verb, _ string) {
		if verb == "patch" {
			b.now = b.now.Add(9 * time.Second)
		}
	})
	b.settle()
	b.expect("listed", b.listed(), all...)
}

func TestAFullClusterStallsTheGroupUntilItHasRoom(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.setStorage("config: {padding: " + strings.Repeat("x", rook.MaxClusterBytes) + "}")
	b.apply(spinning)
	b.settle()
	b.expectOutcome("bulk", v1alpha1.DriveGroupTooLarge, "listing 1 more")
	b.expect("claimed or listed", slices.Concat(b.claims(), b.listed()))
	b.setStorage("{}")
	b.settle()
	b.expect("listed", b.listed(), "a")
}
