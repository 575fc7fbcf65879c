package service

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// idAnnotation holds a service's id where its object could not be named so.
const idAnnotation = "stowage.dev/service-id"

var dashes = strings.NewReplacer(".", "-", "_", "-")

// objectName is the name of a new object for a service's id.
func objectName(id string) string { return dashes.Replace(strings.ToLower(id)) }

// idOf is the id of the service that an object runs.
func (k kind) idOf(object *unstructured.Unstructured) string {
	if !k.hasID() {
		return ""
	}
	// A manifest copied under a new name brings the old annotation along.
	if id := object.GetAnnotations()[idAnnotation]; objectName(id) == object.GetName() {
		return id
	}
	return object.GetName()
}

// serviceName is Ceph's name for the service of this id.
func (k kind) serviceName(id string) string {
	if !k.hasID() {
		return k.typ
	}
	return k.typ + "." + id
}

// PodName is the name that the daemons of a service give for it, which is its object's.
func (s Service) PodName() string { return s.kind.serviceName(s.Object.GetName()) }

// find returns the object of a service, or nil. Its rival is the object of another id that has taken the name.
func (k kind) find(objects []*unstructured.Unstructured, id string) (found, rival *unstructured.Unstructured) {
	for _, object := range objects {
		switch {
		case k.idOf(object) == id:
			return object, nil
		case object.GetName() == objectName(id):
			rival = object
		}
	}
	return nil, rival
}

// newObject returns an object for a service that has none.
func (k kind) newObject(namespace, id string) (*unstructured.Unstructured, error) {
	if !k.hasID() {
		object := k.rook.New(namespace, k.typ)
		field("spec").set(object, map[string]any{})
		return object, nil
	}
	name := objectName(id)
	if len(name) > k.maxName {
		return nil, fmt.Errorf("service_id has %d characters, and Rook can run a %s of at most %d; choose a shorter one", len(name), k.rook, k.maxName)
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil, fmt.Errorf("service_id %q cannot name a %s; begin and end it with a letter or a digit", id, k.rook)
	}
	object := k.rook.New(namespace, name)
	if name != id {
		annotate(object, idAnnotation, id)
	}
	return object, nil
}

// parseName splits a name such as "rgw.eu.west".
func parseName(name string) (k kind, id string, err error) {
	serviceType, id, _ := strings.Cut(name, ".")
	if k, err = kindOf(serviceType); err != nil {
		return kind{}, "", err
	}
	if k.hasID() == (id == "") {
		return kind{}, "", fmt.Errorf("%q is not a service's name, which has the form %s; `stowage ls` lists them", name, k.serviceName("ID"))
	}
	return k, id, nil
}
