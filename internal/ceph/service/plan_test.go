package service

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/test/property"
)

// testSite has five hosts, whose Node names differ from their hostname labels.
func testSite() site {
	var nodes []corev1.Node
	for i := 1; i <= 5; i++ {
		labels := map[string]string{corev1.LabelHostname: fmt.Sprint("h", i), "rack": fmt.Sprint(i % 2)}
		if i <= 3 {
			labels["ceph-label/front"] = ""
		}
		if i >= 2 {
			labels["ceph-label/back"], labels["role"] = "", "storage"
		}
		nodes = append(nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i), Labels: labels}})
	}
	return newSite(nodes, corev1.LabelHostname)
}

func required(terms string) string {
	return "nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}"
}

// othersRules are placements that a Ceph spec cannot express.
var othersRules = []string{
	"",
	"tolerations: [{key: storage, operator: Exists}]",
	required("{matchExpressions: [{key: role, operator: In, values: [storage]}]}"),
	required(`{matchExpressions: [{key: rack, operator: In, values: ["1"]}]}, {matchFields: [{key: metadata.name, operator: In, values: [n2]}]}`),
	"nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: role, operator: Exists}]}}]}, podAffinity: {}",
}

// selectingRules look like ours.
var selectingRules = []string{
	required("{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [h4, h2, h3, gone]}]}"),
	required("{matchExpressions: [{key: ceph-label/back, operator: Exists}]}"),
	required("{matchExpressions: [{key: ceph-label/back, operator: Exists}, {key: ceph-label/front, operator: Exists}]}"),
}

func drawKind(t *rapid.T) kind {
	return rapid.SampledFrom(slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.placement == "" })).Draw(t, "kind")
}

// drawObject is someone else's object, or nil.
func drawObject(t *rapid.T, k kind, ownRules []string) *unstructured.Unstructured {
	if !k.inCluster() && rapid.Bool().Draw(t, "absent") {
		return nil
	}
	object := k.rook.New("rook", "x")
	set := func(f field, text string) {
		value := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: X, value: "+text+"}"), value); err != nil {
			t.Fatal(err)
		}
		f.set(object, value.Object["value"])
	}
	set("spec.fromTheFuture", "{answer: 42, nothing: null}")
	if rules := rapid.SampledFrom(ownRules).Draw(t, "own"); rules != "" {
		set(k.placement, "{"+rules+"}")
	}
	if k.count != "" {
		k.count.set(object, rapid.Int64Range(1, 7).Draw(t, "count"))
	}
	if k.config != "" && rapid.Bool().Draw(t, "configured") {
		set(k.config, "{theirs: kept}")
	}
	if k.inCluster() {
		set("spec.placement.all", "{"+rapid.SampledFrom(slices.Concat(othersRules, selectingRules)).Draw(t, "all")+"}")
	} else {
		set(metadataPool, "{replicated: {size: 2}}")
	}
	if k.typ == spec.TypeRGW {
		set(plainPort, "81")
		set(certificateRef, "theirs")
	}
	return object
}

func drawSpec(t *rapid.T, k kind) spec.Service {
	text := rapid.SampledFrom([]string{"", "1", "2", "3"}).Draw(t, "count") + " " +
		rapid.SampledFrom([]string{"", "n2", "n3 n2", "n1 n3 n5", "label:front", "label:back", "*", "n[234]", "label:front n[2-5]"}).Draw(t, "hosts")
	placement, err := spec.ParsePlacement(text)
	if err != nil {
		t.Fatal(err)
	}
	s := spec.Service{Type: k.typ, Placement: placement}
	if k.hasID() {
		s.ID = "x"
	}
	if k.config != "" {
		var number spec.Scalar
		if err := number.UnmarshalJSON([]byte("1")); err != nil {
			t.Fatal(err)
		}
		s.Config = rapid.MapOfN(rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]spec.Scalar{number, spec.Text("on")}), 0, 2).Draw(t, "config")
	}
	switch port := rapid.SampledFrom([]int32{0, 2049, 8443}).Draw(t, "port"); k.typ {
	case spec.TypeRGW:
		s.RGW = spec.RGW{FrontendPort: port, SSL: rapid.Bool().Draw(t, "ssl")}
	case spec.TypeNFS:
		s.NFS.Port = port
	}
	return s
}

func applyTo(t *rapid.T, k kind, object *unstructured.Unstructured, s spec.Service) (*unstructured.Unstructured, error) {
	in := input{Spec: s, kind: k, namespace: "rook", site: testSite()}
	if object != nil {
		in.objects = append(in.objects, object)
	}
	untouched := object.DeepCopy()
	r, err := plan(in)
	if !same(object, untouched) {
		t.Fatal("the planner changed its input")
	}
	return r.after, err
}

func expectSame(t *rapid.T, want, got *unstructured.Unstructured, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

func TestApplyingTwiceIsApplyingOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		k := drawKind(t)
		s := drawSpec(t, k)
		if once, err := applyTo(t, k, drawObject(t, k, slices.Concat(othersRules, selectingRules)), s); err == nil {
			twice, err := applyTo(t, k, once, s)
			expectSame(t, once, twice, err)
		}
	})
}

func TestSelectingWhatPlacementAllSelects(t *testing.T) {
	back := &requirement{Key: "ceph-label/back", Operator: corev1.NodeSelectorOpExists}
	all := affinity{selection: back}.own()
	if own := splitAffinity(all, all, corev1.LabelHostname).selecting(back).own(); own != nil {
		t.Errorf("the requirement is repeated: %v", own)
	}
}

func TestAThenBEndsLikeB(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		k := drawKind(t)
		start, a, b := drawObject(t, k, othersRules), drawSpec(t, k), drawSpec(t, k)
		if start != nil {
			if own, inherited, _ := k.rulesOf(start); own.NodeAffinity != nil && same(own.NodeAffinity, inherited.NodeAffinity) {
				return // taken for our copy of placement.all, and dropped with the selection
			}
		}
		afterA, errA := applyTo(t, k, start, a)
		direct, errB := applyTo(t, k, start, b)
		if errA == nil && errB == nil {
			afterBoth, err := applyTo(t, k, afterA, b)
			if err != nil && same(direct, start) && strings.Contains(err.Error(), "need a host each") {
				return // a count that never fitted may stay, but not come back
			}
			expectSame(t, direct, afterBoth, err)
		}
	})
}

func TestExportIsNoChange(t *testing.T) {
	r := reader{
		site:          func() (site, error) { return testSite(), nil },
		alwaysStandby: func() (bool, error) { return false, nil },
		zone:          func(string) (zone, error) { return zone{}, nil },
	}
	property.Check(t, func(t *rapid.T) {
		k := drawKind(t)
		objects := []*unstructured.Unstructured{drawObject(t, k, slices.Concat(othersRules, selectingRules))}
		if ours, err := applyTo(t, k, objects[0], drawSpec(t, k)); err == nil {
			objects = append(objects, ours)
		}
		for _, object := range objects {
			if object == nil {
				continue
			}
			service, err := r.read(k, object)
			if err != nil {
				t.Fatal(err)
			}
			text, _ := yaml.Marshal(service.Spec)
			var exported spec.Service
			if err := yaml.Unmarshal(text, &exported); err != nil || Check(exported) != nil {
				t.Fatalf("%s: %v, %v", text, err, Check(exported))
			}
			after, err := applyTo(t, k, object, exported)
			expectSame(t, object, after, err)
		}
	})
}

func TestOnlyWhatWasAskedForChanges(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		k := drawKind(t)
		before := drawObject(t, k, othersRules)
		after, err := applyTo(t, k, before, drawSpec(t, k))
		if before == nil || err != nil {
			return
		}
		for _, object := range []*unstructured.Unstructured{before, after} {
			object.SetAnnotations(nil)
			for _, f := range []field{k.count, k.placement.child("nodeAffinity"), k.config.child("a"), k.config.child("b"), plainPort, securePort, nfsPort} {
				f.remove(object)
			}
		}
		expectSame(t, before, after, nil)
	})
}

// Whatever ruled a host out before still does, placement.all included, and of the rest exactly the selected ones are left.
func TestAffinityIsOthersRulesAndThePlacement(t *testing.T) {
	s := testSite()
	allowed := func(k kind, object *unstructured.Unstructured, host string) bool {
		if object == nil {
			return true
		}
		own, inherited, _ := k.rulesOf(object)
		if own.NodeAffinity == nil {
			own = inherited // Rook's Placement.Merge
		}
		return s.obstacle(host, own) == ""
	}
	property.Check(t, func(t *rapid.T) {
		k := drawKind(t)
		before, want := drawObject(t, k, othersRules), drawSpec(t, k)
		after, err := applyTo(t, k, before, want)
		if err != nil {
			return
		}
		for _, host := range s.hosts {
			selected := len(want.Placement.Match([]spec.Host{{Hostname: host.Hostname, Labels: host.Labels}})) > 0
			if got := allowed(k, after, host.Hostname); got != (selected && allowed(k, before, host.Hostname)) {
				t.Fatalf("%s allowed: %t, in %v", host.Hostname, got, after)
			}
		}
	})
}
