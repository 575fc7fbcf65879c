package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
)

// fieldManager is apart from the operator's, so that an apply drops only what an earlier install set.
const fieldManager = "stowage-install"

// Outcome is what happened to one object.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "no change"
	Deleted   Outcome = "deleted"
)

// Installer changes a cluster's installation.
type Installer struct {
	Client client.Client
	DryRun bool
	// Report hears of each object, named as kind/name, once it is done.
	Report func(object string, outcome Outcome)
}

// Current returns the settings that an install starts from: the stored ones, else the defaults.
func Current(ctx context.Context, c client.Reader) (settings.Settings, error) {
	defaults := settings.Default()
	homes, err := namespaces(ctx, c)
	if err != nil || len(homes) == 0 {
		return defaults, err
	}
	stored, err := settings.Load(ctx, c, homes[0].Name)
	if errors.Is(err, settings.ErrNotInstalled) {
		stored, err = defaults, nil // an install that was cut short
	}
	stored.Namespace = homes[0].Name
	if !stored.ImageChosen {
		stored.Image = defaults.Image
	}
	return stored, err
}

// Apply installs or upgrades, then deletes what an earlier install made and this one does not want.
func (in Installer) Apply(ctx context.Context, s settings.Settings) error {
	objects, err := Objects(s)
	if err != nil {
		return err
	}
	// This list also shows, before any write, that the server has every kind.
	existing, err := installed(ctx, in.Client)
	if err != nil {
		return err
	}
	if err := checkNotHelms(existing, "`helm upgrade --reuse-values`, where each flag of this command is a value, as in --set 'allowDevices={loop}'"); err != nil {
		return err
	}
	if err := checkNamespace(ctx, in.Client, s.Namespace); err != nil {
		return err
	}
	for _, object := range objects {
		outcome, err := in.apply(ctx, object.DeepCopy())
		if err != nil {
			return fmt.Errorf("install %s: %w", nameOf(object), err)
		}
		in.Report(nameOf(object), outcome)
	}
	unwanted := slices.DeleteFunc(existing, func(have *unstructured.Unstructured) bool {
		return slices.ContainsFunc(objects, func(want *unstructured.Unstructured) bool {
			return nameOf(want) == nameOf(have) && want.GetNamespace() == have.GetNamespace()
		})
	})
	if err := in.delete(ctx, unwanted); err != nil || in.DryRun {
		return err
	}
	return awaitDefinitions(ctx, in.Client, objects)
}

func checkNamespace(ctx context.Context, c client.Reader, name string) error {
	homes, err := namespaces(ctx, c)
	if err != nil {
		return err
	}
	for _, home := range homes {
		if home.Name != name {
			return fmt.Errorf("a cluster has one Stowage, and this one's is in namespace %s; to move it to %s, run `stowage uninstall` first", home.Name, name)
		}
	}
	var have corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &have); err != nil {
		return client.IgnoreNotFound(err)
	}
	if have.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s is being deleted; install again when it is gone", name)
	}
	if level := have.Labels[EnforceLabel]; level != "" && level != privileged {
		return fmt.Errorf("namespace %s enforces the %s pod security level, and the agent is privileged; choose another with --stowage-namespace, or remove its label %s", name, level, EnforceLabel)
	}
	return nil
}

func (in Installer) apply(ctx context.Context, want *unstructured.Unstructured) (Outcome, error) {
	have := &unstructured.Unstructured{}
	have.SetGroupVersionKind(want.GroupVersionKind())
	err := in.Client.Get(ctx, client.ObjectKeyFromObject(want), have)
	isNew := apierrors.IsNotFound(err)
	switch {
	case err != nil && !isNew:
		return "", err
	case isNew && in.DryRun:
		// The server could not judge it without the objects that it needs.
		return Created, nil
	case !isNew && want.GetKind() == "ServiceAccount" && have.GetLabels()[installedLabel] == "":
		// The user's own account is used as it is, and so is never pruned.
		return Unchanged, nil
	}
	options := []client.ApplyOption{client.FieldOwner(fieldManager), client.ForceOwnership}
	if in.DryRun {
		options = append(options, client.DryRunAll)
	}
	if err := in.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(want), options...); err != nil {
		return "", err
	}
	switch {
	case isNew:
		return Created, nil
	case equality.Semantic.DeepEqual(substance(have), substance(want)):
		return Unchanged, nil
	}
	return Updated, nil
}

// substance is an object without what the server and its controllers change by themselves.
func substance(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "deployment.kubernetes.io/revision")
	delete(object.Object, "status")
	return object
}

// awaitDefinitions lets the next command use our kinds at once.
func awaitDefinitions(ctx context.Context, c client.Reader, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if object.GetKind() != "CustomResourceDefinition" {
			continue
		}
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			var definition apiextensionsv1.CustomResourceDefinition
			err := c.Get(ctx, client.ObjectKeyFromObject(object), &definition)
			return slices.ContainsFunc(definition.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
				return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
			}), err
		})
		if err != nil {
			return fmt.Errorf("wait for the server to accept %s: %w", nameOf(object), err)
		}
	}
	return nil
}

// tooOld explains a kind of Kubernetes' own that the server lacks.
func tooOld(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster must run Kubernetes 1.30 or later: %w", err)
	}
	return err
}
