package faults

import (
	"math/rand/v2"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// subject is the object whose spec a run edits.
type subject struct {
	*Run
	client client.Client
	key    key
	first  version
}

// with returns the stored object, or the first if there is none, with the spec of base and some edits.
func (o subject) with(base version, edits ...string) *unstructured.Unstructured {
	o.Helper()
	object, spec := o.first.DeepCopy(), base.DeepCopy().Object["spec"]
	if stored := o.journal.now.objects[o.key]; stored != nil {
		object = stored.DeepCopy()
	}
	for _, edit := range edits {
		var patch any
		o.must(yaml.Unmarshal([]byte("{"+edit+"}"), &patch))
		spec = merged(spec, patch)
	}
	object.Object["spec"] = spec
	return object
}

// merged applies a JSON merge patch.
func merged(target, patch any) any {
	fields, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	result, isObject := target.(map[string]any)
	if !isObject {
		result = map[string]any{}
	}
	for name, value := range fields {
		if result[name] = merged(result[name], value); value == nil {
			delete(result, name)
		}
	}
	return result
}

// set tells whether the API server has accepted a spec.
func (o subject) set(object *unstructured.Unstructured, opts ...client.UpdateOption) bool {
	o.Helper()
	err := o.client.Update(o.Context(), object, append(opts, client.FieldValidation("Strict"))...)
	if !apierrors.IsInvalid(err) {
		o.must(err)
	}
	return err == nil
}

func (o subject) edit(edit string, opts ...client.UpdateOption) bool {
	o.Helper()
	o.logf("EDIT %s", edit)
	return o.set(o.with(o.journal.now.objects[o.key], edit), opts...)
}

func (o subject) undo() {
	o.Helper()
	if o.logf("EDIT undone"); !o.set(o.with(o.first)) {
		o.Fatal("the first spec is refused")
	}
}

// drawSpec sets the first spec with a few edits, and returns those. If every try is refused, the last ones stay.
func (o subject) drawSpec(random *rand.Rand, last, choices []string) []string {
	o.Helper()
	for range 20 {
		var edits []string
		for range 1 + random.IntN(3) {
			edits = append(edits, choices[random.IntN(len(choices))])
		}
		if !slices.Equal(edits, last) && o.set(o.with(o.first, edits...)) {
			o.logf("EDIT %q", edits)
			return edits
		}
	}
	return last
}

// stalled returns why the object is stalled, or nothing.
func (o subject) stalled() string {
	var s summary
	stored := o.journal.now.objects[o.key]
	o.must(convert(stored, &s))
	if said, current := reconcile.Read(s.Status.Conditions, stored.GetGeneration()); current && said.Condition == v1alpha1.ConditionStalled {
		return said.Message
	}
	return ""
}

func (o subject) release() {
	if o.cast.Release != nil {
		o.cast.Release()
	}
}

func (o subject) end() []string {
	o.Helper()
	o.release()
	return o.Run.end()
}
