package faults

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// version is an object at one moment, and is never changed. Nil is an object that does not exist.
type version = *unstructured.Unstructured

// store is a client.Reader over one version of each object.
type store struct {
	scheme  *runtime.Scheme
	objects map[key]version
	indexes map[index]func(version) []string
	// onRead, if set, hears of every read.
	onRead func(schema.GroupVersionKind)
}

type index struct {
	kind  schema.GroupVersionKind
	field string
}

func newStore(scheme *runtime.Scheme) *store {
	return &store{scheme: scheme, objects: map[key]version{}, indexes: map[index]func(version) []string{}}
}

func (s *store) reading(into runtime.Object) schema.GroupVersionKind {
	kind := kindOf(into, s.scheme)
	if s.onRead != nil {
		s.onRead(kind)
	}
	return kind
}

func (s *store) put(k key, v version) {
	if s.objects[k] = v; v == nil {
		delete(s.objects, k)
	}
}

func (s *store) keys() []key {
	return slices.SortedFunc(maps.Keys(s.objects), func(a, b key) int { return strings.Compare(a.String(), b.String()) })
}

func (s *store) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := s.reading(into)
	found := s.objects[key{kind, name}]
	if found == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: kind.Group, Resource: kind.Kind}, name.Name)
	}
	return overwrite(into, found)
}

func (s *store) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	kind, options := s.reading(into), new(client.ListOptions).ApplyOptions(opts)
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	for k, v := range s.objects {
		if k.GroupVersionKind == kind && s.matches(v, options) {
			list.Items = append(list.Items, *v)
		}
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return overwrite(into, list)
}

func (s *store) matches(v version, options *client.ListOptions) bool {
	if options.FieldSelector != nil {
		for _, wanted := range options.FieldSelector.Requirements() {
			if slices.Contains(s.values(v, wanted.Field), wanted.Value) == (wanted.Operator == selection.NotEquals) {
				return false
			}
		}
	}
	return (options.Namespace == "" || options.Namespace == v.GetNamespace()) &&
		(options.LabelSelector == nil || options.LabelSelector.Matches(labels.Set(v.GetLabels())))
}

// values returns what a field selector compares: the values of an index, or else the field itself.
func (s *store) values(v version, field string) []string {
	if indexed := s.indexes[index{v.GroupVersionKind(), field}]; indexed != nil {
		return indexed(v)
	}
	value, _, _ := unstructured.NestedString(v.Object, strings.Split(field, ".")...)
	return []string{value}
}

func (s *store) IndexField(_ context.Context, like client.Object, field string, values client.IndexerFunc) error {
	s.indexes[index{kindOf(like, s.scheme), field}] = func(v version) []string { return values(shaped(v, like)) }
	return nil
}

func overwrite(into, from runtime.Object) error {
	reflect.ValueOf(into).Elem().SetZero()
	return convert(from, into)
}

// shaped returns a version in the Go type of like.
func shaped(v version, like client.Object) client.Object {
	object := like.DeepCopyObject().(client.Object)
	if err := overwrite(object, v); err != nil {
		panic(err) // the API server made it from that type
	}
	return object
}
