package faults

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/deploy/crds"
	"github.com/stowage-dev/stowage/test/apiserver"
)

// Specs are the edits that a user may make to one of our kinds. Each is a merge patch of the spec, in YAML without the outer braces.
type Specs struct {
	// Begin sets a stage, calls Start, and returns an object that is yet to be made.
	Begin func(*Run) client.Object
	// Fields has an edit for each field of the spec, by its path. One for an object stands for all its fields.
	Fields map[string]Edit
	// Bad edits pass the schema, and must stall the object.
	Bad []string
}

// Edit is a change of one field.
type Edit struct {
	// From is what the spec needs for the field to matter, and To changes the field.
	From, To string
	// OneWay keeps an edit that is meant to be final out of the sequences.
	OneWay bool
	// Elsewhere names the test of a field whose effect is not on this stage.
	Elsewhere string
}

// Check shows that each field has an effect or is refused, that a bad spec can be undone, and that A then B ends like B.
func (s Specs) Check(t *testing.T, server *apiserver.Server) {
	t.Helper()
	sequences := chosen(t).seeded(2)
	var first []string
	refused := map[string]bool{}
	tell(t, server, "unchanged", plan{}, func(r *Run) {
		o := s.begin(r, server, "")
		s.checkComplete(r, o.key.Kind)
		r.Settle()
		for field, edit := range s.Fields {
			refused[field] = edit.From == "" && edit.Elsewhere == "" && !o.edit(edit.To, client.DryRunAll)
		}
		first = o.end()
	})
	ends := map[string][]string{"": first}
	for _, field := range slices.Sorted(maps.Keys(s.Fields)) {
		if edit := s.Fields[field]; !refused[field] && edit.Elsewhere == "" {
			s.checkEffect(t, server, field, ends)
		}
	}
	tell(t, server, "undone", quick, func(r *Run) {
		s.checkUndoing(s.begin(r, server, ""))
		r.endLike(first, "the good spec")
	})
	for _, p := range sequences {
		s.checkSequence(t, server, p)
	}
}

func (s Specs) checkComplete(r *Run, kind string) {
	all, err := crds.All()
	r.must(err)
	crd := all[slices.IndexFunc(all, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Names.Kind == kind })]
	if missing := s.uncovered("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]); len(missing) > 0 {
		r.Fatalf("these fields of a %s have no edit: %v", kind, missing)
	}
}

func (s Specs) uncovered(path string, schema apiextensionsv1.JSONSchemaProps) (missing []string) {
	if _, covered := s.Fields[path]; covered {
		return nil
	}
	if len(schema.Properties) == 0 {
		return []string{path}
	}
	for name, property := range schema.Properties {
		missing = append(missing, s.uncovered(strings.TrimPrefix(path+"."+name, "."), property)...)
	}
	return missing
}

// checkEffect keeps in ends how each From ends when it is left alone.
func (s Specs) checkEffect(t *testing.T, server *apiserver.Server, field string, ends map[string][]string) {
	t.Helper()
	edit := s.Fields[field]
	if ends[edit.From] == nil {
		tell(t, server, field+"-unchanged", quick, func(r *Run) { ends[edit.From] = s.begin(r, server, edit.From).end() })
	}
	tell(t, server, field, quick, func(r *Run) {
		o := s.begin(r, server, edit.From)
		if r.Settle(); o.edit(edit.To) && slices.Equal(o.end(), ends[edit.From]) && o.stalled() == "" {
			r.Fatalf("{%s} was accepted, and changed nothing in %q", edit.To, ends[edit.From])
		}
	})
}

func (s Specs) checkUndoing(o subject) {
	for _, bad := range s.Bad {
		o.Settle()
		if !o.edit(bad) {
			o.Fatalf("{%s} never reached the controller", bad)
		}
		if o.Settle(); o.stalled() == "" {
			o.Fatalf("{%s} does not stall the object", bad)
		}
		o.undo()
	}
	o.release()
}

// checkSequence applies a few random specs under faults, and then the last of them to a new cluster.
func (s Specs) checkSequence(t *testing.T, server *apiserver.Server, p plan) {
	t.Helper()
	var edits []string
	for _, field := range slices.Sorted(maps.Keys(s.Fields)) {
		if edit := s.Fields[field]; !edit.OneWay && edit.To != "" {
			edits = append(edits, edit.To)
		}
	}
	var last, got []string
	var stalled bool
	tell(t, server, p.name, p, func(r *Run) {
		o, random := s.begin(r, server, ""), rand.New(rand.NewPCG(p.seed, 0))
		for _, choices := range [][]string{edits, slices.Concat(edits, s.Bad), edits, edits} {
			for range random.IntN(6) {
				r.Round()
			}
			last = o.drawSpec(random, last, choices)
		}
		got, stalled = o.end(), o.stalled() != ""
	})
	tell(t, server, p.name+"-last-alone", plan{name: p.name}, func(r *Run) {
		o := s.begin(r, server, last...)
		// A spec that is refused leaves things as they were.
		if o.release(); !stalled {
			r.endLike(got, "the sequence")
		} else if r.Settle(); o.stalled() == "" {
			r.Fatalf("%q stalls only after other specs", last)
		}
	})
}

// begin makes the object, with some edits made beforehand.
func (s Specs) begin(r *Run, server *apiserver.Server, edits ...string) subject {
	r.Helper()
	typed := s.Begin(r)
	o := subject{Run: r, client: server.Client, key: r.keyOf(typed), first: &unstructured.Unstructured{}}
	typed.GetObjectKind().SetGroupVersionKind(o.key.GroupVersionKind)
	r.must(convert(typed, o.first))
	r.must(o.client.Create(r.Context(), o.with(o.first, edits...)))
	return o
}
