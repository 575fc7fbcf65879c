package faults

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// journal follows every object that a run writes. The API server has no controllers, so nothing else changes them.
type journal struct {
	server client.WithWatch
	now    *store
	// entries are all versions, in the order in which a watch would tell of them.
	entries []entry
}

type entry struct {
	key     key
	version version
}

func blank(k key) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(k.GroupVersionKind)
	object.SetNamespace(k.Namespace)
	object.SetName(k.Name)
	return object
}

// note reads an object again.
func (j *journal) note(k key) error {
	found := blank(k)
	if err := j.server.Get(context.Background(), k.ObjectKey, found); apierrors.IsNotFound(err) {
		j.enter(k, nil)
		return nil
	} else if err != nil {
		return err
	}
	return j.noteAs(k, found)
}

// noteAs takes an object in the form of its Go type, if it has one, so that two versions differ only where they mean to.
func (j *journal) noteAs(k key, object runtime.Object) error {
	if typed, err := j.server.Scheme().New(k.GroupVersionKind); err == nil {
		if err := convert(object, typed); err != nil {
			return err
		}
		object = typed
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return err
	}
	v := &unstructured.Unstructured{Object: fields}
	v.SetGroupVersionKind(k.GroupVersionKind)
	j.enter(k, v)
	return nil
}

func (j *journal) enter(k key, v version) {
	if revision(v) == revision(j.now.objects[k]) {
		return
	}
	if v != nil {
		v.SetManagedFields(nil)
	}
	j.now.put(k, v)
	j.entries = append(j.entries, entry{k, v})
}

func revision(v version) string {
	if v == nil {
		return ""
	}
	return v.GetResourceVersion()
}

// record makes a call, and notes what it has changed. It answers reads itself, as the server would at many times the cost.
func (j *journal) record(c call) error {
	if c.ask != nil {
		return c.ask(j.now)
	}
	err := c.send(c.object)
	if c.verb == read || c.verb == command || err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	c.key.Name = c.object.GetName() // the server may have chosen it
	_, partial := c.object.(*metav1.PartialObjectMetadata)
	if answered := err == nil && (c.verb == create || c.verb == change) && !partial; answered && c.object.GetDeletionTimestamp() == nil {
		return j.noteAs(c.key, c.object)
	}
	touched := []key{c.key}
	if c.verb == removeAll {
		touched = slices.DeleteFunc(j.now.keys(), func(k key) bool { return k.GroupVersionKind != c.key.GroupVersionKind })
	}
	for _, k := range touched {
		if err := j.note(k); err != nil {
			return err
		}
	}
	return err
}

func (j *journal) past(k key) (versions []version) {
	for _, e := range j.entries {
		if e.key == k && e.version != nil {
			versions = append(versions, e.version)
		}
	}
	return versions
}

func (j *journal) merge(k key, patch string) error {
	return j.server.Patch(context.Background(), blank(k), client.RawPatch(types.MergePatchType, []byte(patch)))
}

// touch is another writer, who leaves the object as it was but for its resourceVersion.
func (j *journal) touch(k key) error {
	return errors.Join(j.merge(k, `{"metadata":{"labels":{"rival":"here"}}}`), j.merge(k, `{"metadata":{"labels":{"rival":null}}}`), j.note(k))
}

// erase deletes an object, whatever holds it.
func (j *journal) erase(k key) error {
	if len(j.now.objects[k].GetFinalizers()) > 0 {
		if err := j.merge(k, `{"metadata":{"finalizers":null}}`); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return client.IgnoreNotFound(j.server.Delete(context.Background(), blank(k),
		client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

// recreate gives an object a new UID. Watchers see one update, as they do after a broken watch.
func (j *journal) recreate(k key, withStatus bool) error {
	ctx, old := context.Background(), j.now.objects[k]
	fresh := old.DeepCopy()
	fresh.SetUID("")
	fresh.SetResourceVersion("")
	if !withStatus {
		fresh.SetFinalizers(nil)
	}
	if err := errors.Join(j.erase(k), j.server.Create(ctx, fresh)); err != nil {
		return err
	}
	if k.Kind == "Node" { // admission taints a new one
		fresh.Object["spec"] = old.DeepCopy().Object["spec"]
		if err := j.server.Update(ctx, fresh); err != nil {
			return err
		}
	}
	if status, has := old.DeepCopy().Object["status"]; has && withStatus {
		fresh.Object["status"] = status
		if err := j.server.Status().Update(ctx, fresh); err != nil {
			return err
		}
	}
	return j.note(k)
}

// clear deletes what the run has left, so that lists stay short and Services' addresses last.
func (j *journal) clear() (err error) {
	for _, k := range j.now.keys() {
		if k.Kind != "Namespace" {
			err = errors.Join(err, j.erase(k))
		}
	}
	return err
}
