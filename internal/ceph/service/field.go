package service

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// field is a dotted path into one of Rook's objects. The schema fixes each
// field's type, so one that is missing or null reads as the zero value.
type field string

func (f field) path() []string { return strings.Split(string(f), ".") }

func (f field) child(name string) field { return f + "." + field(name) }

func (f field) get(object *unstructured.Unstructured) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, f.path()...)
	return value
}

func (f field) number(object *unstructured.Unstructured) int {
	value, _ := f.get(object).(int64)
	return int(value)
}

func (f field) text(object *unstructured.Unstructured) string {
	value, _ := f.get(object).(string)
	return value
}

func (f field) isTrue(object *unstructured.Unstructured) bool {
	value, _ := f.get(object).(bool)
	return value
}

// decode fills a struct with the field.
func (f field) decode(object *unstructured.Unstructured, view any) error {
	fields, _ := f.get(object).(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(fields, view)
}

// encode sets the field to a pointer's struct.
func (f field) encode(object *unstructured.Unstructured, view any) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(view)
	if err == nil {
		f.set(object, fields)
	}
	return err
}

// set takes a JSON value. Unlike unstructured.SetNestedField it goes through the nulls that Rook writes.
func (f field) set(object *unstructured.Unstructured, value any) {
	path := f.path()
	parent := object.Object
	for _, name := range path[:len(path)-1] {
		next, ok := parent[name].(map[string]any)
		if !ok {
			next = map[string]any{}
			parent[name] = next
		}
		parent = next
	}
	parent[path[len(path)-1]] = value
}

// remove deletes the field, and the parents that this leaves empty.
func (f field) remove(object *unstructured.Unstructured) {
	if f.get(object) == nil {
		return
	}
	unstructured.RemoveNestedField(object.Object, f.path()...)
	parent := f[:strings.LastIndex(string(f), ".")]
	if siblings, _ := parent.get(object).(map[string]any); len(siblings) == 0 && parent != "spec" {
		parent.remove(object)
	}
}

// withEntry returns labels or annotations with one entry set, or removed if value is empty.
func withEntry(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	if entries[key] = value; value == "" {
		delete(entries, key)
	}
	if len(entries) == 0 {
		return nil
	}
	return entries
}

func annotate(object *unstructured.Unstructured, key, value string) {
	if annotations := object.GetAnnotations(); annotations[key] != value {
		object.SetAnnotations(withEntry(annotations, key, value))
	}
}
