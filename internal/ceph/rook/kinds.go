// Package rook reads and changes Rook's objects. They stay unstructured on the
// way back to the server, so that no field of another Rook version is lost.
package rook

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names Rook's API.
var GroupVersion = schema.GroupVersion{Group: "ceph.rook.io", Version: "v1"}

// Kind is one of Rook's kinds.
type Kind string

// The kinds that Stowage uses.
const (
	KindCluster          Kind = "CephCluster"
	KindClient           Kind = "CephClient"
	KindFilesystem       Kind = "CephFilesystem"
	KindFilesystemMirror Kind = "CephFilesystemMirror"
	KindNFS              Kind = "CephNFS"
	KindObjectStore      Kind = "CephObjectStore"
	KindObjectZone       Kind = "CephObjectZone"
	KindObjectZoneGroup  Kind = "CephObjectZoneGroup"
	KindRBDMirror        Kind = "CephRBDMirror"
)

// New returns an object of this kind that has only its name.
func (k Kind) New(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(GroupVersion.WithKind(string(k)))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

// NewList returns an empty list of this kind.
func (k Kind) NewList() *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(GroupVersion.WithKind(string(k) + "List"))
	return list
}

// Decode fills a struct of ours with the fields that it names. Such a view is for reading only.
func Decode(object *unstructured.Unstructured, view any) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, view); err != nil {
		return fmt.Errorf("read %s %s/%s: %w", object.GetKind(), object.GetNamespace(), object.GetName(), err)
	}
	return nil
}
