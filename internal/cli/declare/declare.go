// Package declare makes or changes one of Stowage's own objects, for `apply`, `diff` and the commands that write a spec.
package declare

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/change"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/manifest"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Read decodes a document of one of our kinds.
func Read(document manifest.Document, into client.Object) error {
	if apiVersion, kind := document.Kind(); apiVersion != v1alpha1.GroupVersion.String() {
		return fmt.Errorf("a %s has the apiVersion %s, not %q", kind, v1alpha1.GroupVersion, apiVersion)
	}
	return document.Decode(into)
}

// MergeMeta sets the labels and annotations that a document gives, and leaves the others.
func MergeMeta(live *metav1.ObjectMeta, given metav1.ObjectMeta) {
	for key, value := range given.Labels {
		metav1.SetMetaDataLabel(live, key, value)
	}
	for key, value := range given.Annotations {
		metav1.SetMetaDataAnnotation(live, key, value)
	}
}

// Object is a change of one object. With a Plan and a Progress of its kind, it is a change.Step.
type Object[T any, P interface {
	*T
	client.Object
}] struct {
	Client client.Client
	// Noun is what users call the kind.
	Noun, Name string
	// Edit is given the live object, or a new one without a UID.
	Edit func(P) error
	// Outcome is what the operator last said of the object.
	Outcome func(P) reconcile.Outcome
}

func (o Object[T, P]) subject() string { return o.Noun + " " + o.Name }

// Get reads the object. If that fails, it returns one that has only its name.
func (o Object[T, P]) Get(ctx context.Context) (P, error) {
	object := P(new(T))
	object.SetName(o.Name)
	return object, o.Client.Get(ctx, client.ObjectKey{Name: o.Name}, object)
}

// try has the API server check the change and fill in its defaults. Before is nil for a new object.
func (o Object[T, P]) try(ctx context.Context) (before, after P, err error) {
	if after, err = o.Get(ctx); err == nil {
		before = after.DeepCopyObject().(P)
	} else if !apierrors.IsNotFound(err) {
		return nil, nil, err
	}
	if after.GetDeletionTimestamp() != nil {
		return nil, nil, fmt.Errorf("%s is being removed (%s); try again once it is gone", o.subject(), o.Outcome(after).Message)
	}
	if err := o.Edit(after); err != nil {
		return nil, nil, err
	}
	if before != nil {
		_, err = kube.Patch(ctx, o.Client, before, after, client.DryRunAll)
		after.SetManagedFields(before.GetManagedFields())
		return before, after, cmdenv.Refusal(o.subject(), err)
	}
	err = o.Client.Create(ctx, after, client.DryRunAll)
	// A dry run hands out an identity too, which the real object will not have.
	after.SetUID("")
	after.SetCreationTimestamp(metav1.Time{})
	after.SetManagedFields(nil)
	return nil, after, cmdenv.Refusal(o.subject(), err)
}

// Preview writes nothing, and returns the object as it would be.
func (o Object[T, P]) Preview(ctx context.Context) (change.Preview, P, error) {
	var before, after P
	if err := kube.RetryOnConflict(func() (err error) { before, after, err = o.try(ctx); return err }); err != nil {
		return change.Preview{}, nil, err
	}
	edit := change.Edit{After: after.DeepCopyObject().(P)}
	if before != nil {
		edit.Before = before
	}
	return change.Preview{Name: o.subject(), Outcome: change.OutcomeOf[T](before, after), Edits: []change.Edit{edit}}, after, nil
}

// Commit implements change.Step.
func (o Object[T, P]) Commit(ctx context.Context) (done change.Outcome, err error) {
	err = kube.RetryOnConflict(func() error {
		before, after, err := o.try(ctx)
		if err != nil {
			return err
		}
		if done = change.OutcomeOf[T](before, after); before == nil {
			return o.Client.Create(ctx, after)
		}
		_, err = kube.Patch(ctx, o.Client, before, after)
		return err
	})
	return done, err
}
