package apply_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Rook: rookcrds.V118}) }

// cluster is a CephCluster in a namespace of its own. Of its hosts, n1 and n2 have the label
// "edge", and n4 a taint. Each has the hostname label nN.example.
type cluster struct {
	clitest.CLI
	t      *testing.T
	client client.WithWatch
}

func newCluster(t *testing.T) cluster { return newClusterOn(t, server) }

func newClusterOn(t *testing.T, s *apiserver.Server) cluster {
	t.Helper()
	for _, name := range []string{"n1", "n2", "n3", "n4"} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name + ".example"}}}
		switch name {
		case "n1", "n2":
			node.Labels["ceph-label/edge"] = ""
		case "n4":
			node.Spec.Taints = []corev1.Taint{{Key: "control-plane", Effect: corev1.TaintEffectNoSchedule}}
		}
		if err := client.IgnoreAlreadyExists(s.Client.Create(t.Context(), node)); err != nil {
			t.Fatal(err)
		}
	}
	c := cluster{clitest.CLI{Kubeconfig: s.Kubeconfig, Namespace: s.Namespace(t)}, t, s.Client}
	c.create(rook.KindCluster, "ceph", `spec: {dataDirHostPath: /var/lib/rook, mon: {count: 1}, mgr: {count: 1}}`)
	return c
}

func (c cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// with returns the cluster's user with this on standard input.
func (c cluster) with(stdin string) clitest.CLI {
	c.Stdin = stdin
	return c.CLI
}

// prints runs a command that must succeed with exactly these lines on standard output.
func (c cluster) prints(want string, args ...string) clitest.Result {
	c.t.Helper()
	result := c.OK(c.t, args...)
	if got := strings.TrimSpace(result.Stdout); got != want {
		c.t.Errorf("stowage %s printed:\n%s\nwant:\n%s", strings.Join(args, " "), got, want)
	}
	return result
}

func (c cluster) create(kind rook.Kind, name, text string) {
	c.t.Helper()
	object := &unstructured.Unstructured{}
	c.must(yaml.Unmarshal([]byte(text), &object.Object))
	object.SetGroupVersionKind(kind.New("", "").GroupVersionKind())
	object.SetNamespace(c.Namespace)
	object.SetName(name)
	c.must(c.client.Create(c.t.Context(), object))
}

func (c cluster) merge(text string) client.Patch {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	c.must(err)
	return client.RawPatch(types.MergePatchType, patch)
}

func (c cluster) patch(kind rook.Kind, name, text string) {
	c.t.Helper()
	c.must(c.client.Patch(c.t.Context(), kind.New(c.Namespace, name), c.merge(text)))
}

func (c cluster) get(kind rook.Kind, name string) *unstructured.Unstructured {
	c.t.Helper()
	object := kind.New(c.Namespace, name)
	c.must(c.client.Get(c.t.Context(), client.ObjectKeyFromObject(object), object))
	return object
}

// has checks stored fields, given as pairs of a dotted path and its value in YAML.
func (c cluster) has(kind rook.Kind, name string, pairs ...string) {
	c.t.Helper()
	object := c.get(kind, name)
	for i := 0; i < len(pairs); i += 2 {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(pairs[i], ".")...)
		got, err := json.Marshal(value)
		c.must(err)
		want, err := yaml.YAMLToJSON([]byte(pairs[i+1]))
		c.must(err)
		if string(got) != string(want) {
			c.t.Errorf("%s %s has %s = %s, want %s", kind, name, pairs[i], got, want)
		}
	}
}

// versions differs after any write to anything that the commands write.
func (c cluster) versions() string {
	c.t.Helper()
	lists := []*unstructured.UnstructuredList{{}, {}}
	lists[0].SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	lists[1].SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMapList"))
	for _, kind := range []rook.Kind{rook.KindCluster, rook.KindFilesystem, rook.KindObjectStore, rook.KindNFS, rook.KindRBDMirror, rook.KindFilesystemMirror} {
		lists = append(lists, kind.NewList())
	}
	var all strings.Builder
	for _, list := range lists {
		c.must(c.client.List(c.t.Context(), list, client.InNamespace(c.Namespace)))
		for _, item := range list.Items {
			fmt.Fprintln(&all, item.GetKind(), item.GetName(), item.GetResourceVersion())
		}
	}
	return all.String()
}

// frozen returns a check that nothing has been written since.
func (c cluster) frozen() func() {
	before := c.versions()
	return func() {
		c.t.Helper()
		if after := c.versions(); after != before {
			c.t.Errorf("something was written; before:\n%safter:\n%s", before, after)
		}
	}
}

var contains = expect.Contains
