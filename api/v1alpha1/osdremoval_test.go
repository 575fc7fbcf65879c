package v1alpha1_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/apiserver"
)

func TestOSDRemovalSchema(t *testing.T) {
	c := apiserver.New(t, apiserver.Options{Stowage: true}).Client
	const uuid, zero = "a037fbcc-f619-4245-8d0d-d38aaeda4b8c", "00000000-0000-0000-0000-000000000000"
	valid := func(id int32, action v1alpha1.RemovalAction) *v1alpha1.OSDRemoval {
		return &v1alpha1.OSDRemoval{
			ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.OSDRemovalName(id, uuid)},
			Spec:       v1alpha1.OSDRemovalSpec{ClusterNamespace: "rook-ceph", OSDID: id, OSDUUID: uuid, Action: action},
		}
	}
	type removal = v1alpha1.OSDRemoval
	refuses := func(want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	for want, spoil := range map[string]func(*removal){
		"spec.osdUUID":            func(r *removal) { r.Spec.OSDUUID = "" },
		"zero uuid":               func(r *removal) { r.Spec.OSDUUID, r.Name = zero, v1alpha1.OSDRemovalName(0, zero) },
		"the name must be":        func(r *removal) { r.Name = "mine" },
		"need the action Replace": func(r *removal) { r.Spec.With = "/dev/sdb" },
	} {
		r := valid(0, v1alpha1.ActionRemove)
		spoil(r)
		refuses(want, c.Create(t.Context(), r))
	}

	stored := valid(0, v1alpha1.ActionReplace)
	if err := c.Create(t.Context(), stored); err != nil {
		t.Fatal(err)
	}
	change := func(edit func(*removal)) error {
		changed := stored.DeepCopy()
		edit(changed)
		return c.Patch(t.Context(), changed, client.MergeFrom(stored))
	}
	refuses("osdUUID cannot change", change(func(r *removal) { r.Spec.OSDUUID = uuid[:35] + "0" }))
	refuses("osdID cannot change", change(func(r *removal) { r.Spec.OSDID = 1 }))
	refuses("clusterNamespace cannot change", change(func(r *removal) { r.Spec.ClusterNamespace = "other" }))
	if err := change(func(r *removal) { r.Spec.Action = v1alpha1.ActionRemove }); err != nil {
		t.Fatalf("a replacement may become a removal: %v", err)
	}
	stored.Spec.Action = v1alpha1.ActionRemove
	refuses("cannot become a replacement", change(func(r *removal) { r.Spec.Action = v1alpha1.ActionReplace }))
}
