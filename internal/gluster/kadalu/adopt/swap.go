package adopt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

const (
	journalKey = "replacements.json"
	// batchSize keeps a journal far below the limit of a ConfigMap.
	batchSize = 25
)

// replacements are objects that take the place of those with their names, since a driver cannot be edited.
// They are stored before the old ones are deleted, so that no crash loses one.
type replacements struct {
	Volumes []corev1.PersistentVolume `json:"volumes,omitempty"`
	Classes []storagev1.StorageClass  `json:"classes,omitempty"`
	// Versions has, by name, the resourceVersion of the volume from which each successor was made.
	Versions map[string]string `json:"versions,omitempty"`
}

// errEdited makes a step start over, from the volumes as they are now.
var errEdited = errors.New("it was edited meanwhile, and will be read again")

func (a *Adoption) journal() *corev1.ConfigMap {
	labels := settings.Labels("adoption")
	labels[v1alpha1.PoolLabel] = a.Name
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.Admission.Namespace, Name: "pool-" + a.Name + "-adoption", Labels: labels}}
}

// replace follows finishReplacing.
func (a *Adoption) replace(ctx context.Context, next replacements) error {
	if len(next.Volumes)+len(next.Classes) == 0 {
		return nil
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	for name, version := range next.Versions {
		var live corev1.PersistentVolume
		if err := a.Live.Get(ctx, client.ObjectKey{Name: name}, &live); client.IgnoreNotFound(err) != nil {
			return err
		}
		if live.ResourceVersion != version {
			return fmt.Errorf("replace %s: %w", name, errEdited)
		}
	}
	// What the API server would refuse must not cost the old object.
	for _, object := range next.objects() {
		if err := a.Live.Create(ctx, object.DeepCopyObject().(client.Object), client.DryRunAll); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("check the successor of %s: %w", object.GetName(), err)
		}
	}
	journal := a.journal()
	journal.Data = map[string]string{journalKey: string(text)}
	if err := a.Live.Create(ctx, journal); err != nil {
		return err
	}
	return a.finishReplacing(ctx)
}

func (r replacements) objects() (all []client.Object) {
	for i := range r.Volumes {
		all = append(all, &r.Volumes[i])
	}
	for i := range r.Classes {
		all = append(all, &r.Classes[i])
	}
	return all
}

// finishReplacing carries out the journal, if there is one.
func (a *Adoption) finishReplacing(ctx context.Context) error {
	journal := a.journal()
	if err := a.Live.Get(ctx, client.ObjectKeyFromObject(journal), journal); err != nil {
		return client.IgnoreNotFound(err)
	}
	var next replacements
	if err := json.Unmarshal([]byte(journal.Data[journalKey]), &next); err != nil {
		return fmt.Errorf("read ConfigMap %s: %w", journal.Name, err)
	}
	if err := a.keepLateEdits(ctx, journal, next); err != nil {
		return err
	}
	var edited error
	for _, object := range next.objects() {
		if err := a.put(ctx, object, next.Versions[object.GetName()]); errors.Is(err, errEdited) {
			edited = fmt.Errorf("replace %s: %w", object.GetName(), err)
		} else if err != nil {
			return fmt.Errorf("replace %s: %w", object.GetName(), err)
		}
	}
	return errors.Join(edited, client.IgnoreNotFound(a.Live.Delete(ctx, journal)))
}

// keepLateEdits stores what was done to the spec of a volume whose deletion has begun, and cannot be taken back.
func (a *Adoption) keepLateEdits(ctx context.Context, journal *corev1.ConfigMap, next replacements) error {
	for i := range next.Volumes {
		want, live := &next.Volumes[i], &corev1.PersistentVolume{}
		if err := a.Live.Get(ctx, client.ObjectKeyFromObject(want), live); client.IgnoreNotFound(err) != nil {
			return err
		}
		if live.DeletionTimestamp != nil && driverOf(live) != driverOf(want) {
			live.Spec.CSI, live.Spec.MountOptions = want.Spec.CSI, want.Spec.MountOptions
			want.Spec = live.Spec
		}
	}
	text, err := json.Marshal(next)
	if err != nil || string(text) == journal.Data[journalKey] {
		return err
	}
	before := journal.DeepCopy()
	journal.Data[journalKey] = string(text)
	_, err = kube.Patch(ctx, a.Live, before, journal)
	return err
}

// put deletes an object of the same name that has another driver, and creates this one. Given a version, it leaves any other alone.
func (a *Adoption) put(ctx context.Context, want client.Object, version string) error {
	var have client.Object = &storagev1.StorageClass{}
	if _, isVolume := want.(*corev1.PersistentVolume); isVolume {
		have = &corev1.PersistentVolume{}
	}
	switch err := a.Live.Get(ctx, client.ObjectKeyFromObject(want), have); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return err
	case driverOf(have) == driverOf(want):
		return nil
	case version != "" && have.GetResourceVersion() != version && have.GetDeletionTimestamp() == nil:
		return errEdited
	default:
		if err := a.drop(ctx, have); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return a.Live.Create(ctx, want)
}

// drop erases no data: a driver does that only for a volume whose claim is gone. The claim is Lost until the successor is there.
func (a *Adoption) drop(ctx context.Context, object client.Object) error {
	if object.GetDeletionTimestamp() == nil {
		if err := a.Live.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}); err != nil {
			return err
		}
	}
	_, err := kube.Update(ctx, a.Live, object, func() error {
		if object.GetDeletionTimestamp() != nil {
			object.SetFinalizers(nil)
		}
		return nil
	})
	return err
}

func driverOf(object client.Object) string {
	switch object := object.(type) {
	case *storagev1.StorageClass:
		return object.Provisioner
	case *corev1.PersistentVolume:
		if object.Spec.CSI != nil {
			return object.Spec.CSI.Driver
		}
	}
	return ""
}

// successorMeta keeps what people have written on an object, and drops what the API server has.
func successorMeta(old metav1.ObjectMeta) metav1.ObjectMeta {
	old = *old.DeepCopy()
	return metav1.ObjectMeta{Name: old.Name, Labels: old.Labels, Annotations: old.Annotations, OwnerReferences: old.OwnerReferences}
}
