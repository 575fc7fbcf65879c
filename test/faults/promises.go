package faults

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Deletion stands among a write's changed fields for the whole object.
const Deletion = "deletion"

// Write is one that has landed. A write to something other than the API server has no kind.
type Write struct {
	Kind, Name string
	// Changed has the paths of the fields that differ, such as spec.replicas. A creation has none.
	Changed []string

	before, after version
}

// Before reads the object as it was, and tells whether it existed.
func (w Write) Before(into client.Object) bool {
	return w.before != nil && overwrite(into, w.before) == nil
}

// After reads the object as it is now, and tells whether it exists.
func (w Write) After(into client.Object) bool {
	return w.after != nil && overwrite(into, w.after) == nil
}

// Created tells whether the write made an object of this kind.
func (w Write) Created(kind string) bool { return w.Kind == kind && w.before == nil && w.after != nil }

func changedFields(v verb, before, after version) []string {
	switch {
	case before == nil:
		return nil
	case v == remove:
		return []string{Deletion}
	case after == nil:
		return []string{"metadata.finalizers"}
	}
	return slices.DeleteFunc(differences("", before.Object, after.Object), func(path string) bool {
		return path == "metadata.resourceVersion" || path == "metadata.generation"
	})
}

func differences(path string, a, b any) (paths []string) {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	left, wasObject := a.(map[string]any)
	right, isObject := b.(map[string]any)
	if !wasObject && !isObject {
		return []string{path}
	}
	both := map[string]any{}
	maps.Copy(both, left)
	maps.Copy(both, right)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		paths = append(paths, differences(strings.TrimPrefix(path+"."+name, "."), left[name], right[name])...)
	}
	return paths
}

// keepPromises checks what must hold after every write.
func (r *Run) keepPromises(c call, f fault, w Write) {
	if w.before == nil {
		r.made[c.key] = true
	}
	for _, path := range w.Changed {
		// An annotation is merged by its key, and so loses nobody's change.
		blind := c.verb == change && f == conflict && !strings.HasPrefix(path, "metadata.annotations.")
		switch {
		case blind:
			r.check(fmt.Errorf("%s of %s was written without a conflict check", path, c.key))
		case r.made[c.key]:
		case f == recreation:
			r.check(fmt.Errorf("%s of %s was meant for an earlier object of that name", path, c.key))
		case !r.mayChange(c.key, path):
			r.check(fmt.Errorf("%s of %s is not ours to change", path, c.key))
		}
	}
	if r.cast.Always != nil {
		r.check(r.cast.Always(w))
	}
}

func (r *Run) mayChange(k key, path string) bool {
	allowed := r.cast.MayChange[k.Kind]
	if k.Group == v1alpha1.GroupVersion.Group && k.Kind != "StorageNode" { // whose status is the agent's
		allowed = append([]string{"status", "metadata.finalizers"}, allowed...)
	}
	return slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// checkWatched follows a pass that asked for no other: only a watch can tell it that what it read has changed.
func (r *Run) checkWatched() {
	for kind := range r.reads {
		if !r.manager.watched(kind) && !slices.Contains(r.cast.Unwatched, kind.Kind) {
			r.check(fmt.Errorf("a controller at rest goes by a %s, and neither watches nor polls it", kind.Kind))
		}
	}
}
