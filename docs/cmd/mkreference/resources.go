package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// borrowed names Kubernetes' own types, each by a field that only it has. Their fields are left to its manual.
var borrowed = map[string]string{
	"lastTransitionTime": "Condition",
	"matchExpressions":   "LabelSelector",
	"tolerationSeconds":  "Toleration",
	"requests":           "ResourceRequirements",
}

func resources(definitions []*apiextensionsv1.CustomResourceDefinition) []byte {
	var p page
	p.block("# Resources")
	p.block("`make generate` writes this page from the resource definitions. `kubectl explain` shows the same. A required field is required only where its parent is given.")
	p.table("Kind", "Resource", "Scope")
	for _, crd := range definitions {
		p.row(link(crd.Spec.Names.Kind, crd.Spec.Names.Kind), code(crd.Name), string(crd.Spec.Scope))
	}
	for _, crd := range definitions {
		for _, version := range crd.Spec.Versions {
			root := version.Schema.OpenAPIV3Schema
			p.block("## %s", crd.Spec.Names.Kind)
			p.block("%s", prose(root.Description))
			p.block("%s", strings.Join(append([]string{code("apiVersion: " + crd.Spec.Group + "/" + version.Name)}, rules(root)...), "; "))
			for _, part := range []string{"spec", "status"} {
				p.table("Field", "Type", "Meaning", "Limits")
				p.field(part, root.Properties[part], slices.Contains(root.Required, part))
			}
		}
	}
	return p.Bytes()
}

func (p *page) field(path string, s schema, required bool) {
	notes := limits(&s)
	if required {
		notes = append([]string{"required"}, notes...)
	}
	kind, inner, suffix := s.Type, &s, ""
	switch {
	case s.Items != nil:
		kind, inner, suffix = "list of ", s.Items.Schema, "[]"
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		kind, inner, suffix = "map of ", s.AdditionalProperties.Schema, ".*"
	}
	name, ours := typeOf(inner)
	if suffix == "" {
		kind = ""
	} else if each := limits(inner); len(each) > 0 {
		notes = append(notes, "each: "+strings.Join(each, "; "))
	}
	p.row(code(path), kind+name, prose(s.Description), strings.Join(notes, "; "))
	if !ours {
		return
	}
	for _, child := range slices.Sorted(maps.Keys(inner.Properties)) {
		p.field(path+suffix+"."+child, inner.Properties[child], slices.Contains(inner.Required, child))
	}
}

func typeOf(s *schema) (name string, ours bool) {
	for _, field := range slices.Sorted(maps.Keys(s.Properties)) {
		if name := borrowed[field]; name != "" {
			return "Kubernetes " + name, false
		}
	}
	switch {
	case s.XIntOrString:
		return "integer or string", true
	case s.Format == "date-time":
		return "time", true
	}
	return s.Type, true
}

func limits(s *schema) []string {
	var notes []string
	if s.Default != nil {
		notes = append(notes, "default "+code(string(s.Default.Raw)))
	}
	var choices []string
	for _, choice := range s.Enum {
		choices = append(choices, code(strings.Trim(string(choice.Raw), `"`)))
	}
	if len(choices) > 0 {
		notes = append(notes, "one of "+strings.Join(choices, ", "))
	}
	if s.Pattern != "" && !s.XIntOrString {
		notes = append(notes, "matches "+code(s.Pattern))
	}
	return slices.Concat(notes,
		between(s.Minimum, s.Maximum, ""), between(s.MinLength, s.MaxLength, " in length"),
		between(s.MinItems, s.MaxItems, " in number"), between(s.MinProperties, s.MaxProperties, " in number"), rules(s))
}

func between[N int64 | float64](least, most *N, unit string) []string {
	switch {
	case least != nil && most != nil:
		return []string{fmt.Sprintf("%d to %d%s", int64(*least), int64(*most), unit)}
	case least != nil:
		return []string{fmt.Sprintf("at least %d%s", int64(*least), unit)}
	case most != nil:
		return []string{fmt.Sprintf("at most %d%s", int64(*most), unit)}
	}
	return nil
}

// rules gives the API server's own checks, in the words with which it refuses.
func rules(s *schema) []string {
	var messages []string
	for _, rule := range s.XValidations {
		if rule.Message != "" {
			messages = append(messages, prose(rule.Message))
		}
	}
	return messages
}
