package install

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
)

// operatorKinds are what the operator makes in Stowage's namespace.
var operatorKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("Deployment"),
	appsv1.SchemeGroupVersion.WithKind("DaemonSet"),
	batchv1.SchemeGroupVersion.WithKind("Job"),
	corev1.SchemeGroupVersion.WithKind("Secret"),
}

// Uninstall deletes Stowage's pods and rights. It keeps the CRDs with their
// objects, and the namespace, which may hold other people's.
func (in Installer) Uninstall(ctx context.Context) error {
	if err := CheckUnused(ctx, in.Client); err != nil {
		return err
	}
	homes, err := namespaces(ctx, in.Client)
	if err != nil {
		return err
	}
	objects, err := installed(ctx, in.Client)
	if err != nil {
		return err
	}
	if err := checkNotHelms(objects, "`helm uninstall`"); err != nil {
		return err
	}
	// The operator loses its rights first, so that it cannot make again what goes next.
	if err := in.delete(ctx, objects); err != nil {
		return err
	}
	if objects, err = madeByOperator(ctx, in.Client, homes); err != nil {
		return err
	}
	if err := in.delete(ctx, objects); err != nil {
		return err
	}
	// The mark goes last: it is how a second run finds what is left.
	for _, home := range homes {
		if err := in.unmark(ctx, &home); err != nil {
			return fmt.Errorf("take Stowage's labels off namespace %s: %w", home.Name, err)
		}
		in.Report("namespace/"+home.Name, Updated)
	}
	return nil
}

func madeByOperator(ctx context.Context, c client.Reader, homes []corev1.Namespace) ([]*unstructured.Unstructured, error) {
	stowages := client.MatchingLabels{settings.NameLabel: settings.Name}
	found, err := list(ctx, c, []schema.GroupVersionKind{rook.GroupVersion.WithKind(string(rook.KindClient))}, stowages)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(o *unstructured.Unstructured) bool { return !slices.Contains(cephClients, o.GetName()) })
	drivers, err := list(ctx, c, []schema.GroupVersionKind{storagev1.SchemeGroupVersion.WithKind("CSIDriver")}, stowages)
	if err != nil {
		return nil, err
	}
	found = append(found, drivers...)
	for _, home := range homes {
		more, err := list(ctx, c, operatorKinds, stowages, client.InNamespace(home.Name))
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(more, func(o *unstructured.Unstructured) bool { return o.GetLabels()[installedLabel] != "" })...)
	}
	return found, nil
}

func (in Installer) delete(ctx context.Context, objects []*unstructured.Unstructured) error {
	options := []client.DeleteOption{client.PropagationPolicy(metav1.DeletePropagationBackground)}
	if in.DryRun {
		options = append(options, client.DryRunAll)
	}
	for _, object := range objects {
		if object.GetDeletionTimestamp() != nil {
			continue
		}
		if err := in.Client.Delete(ctx, object, options...); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", nameOf(object), err)
		}
		in.Report(nameOf(object), Deleted)
	}
	return nil
}

// unmark takes our labels off the namespace. An empty apply drops the pod
// security labels only if no one else has set them too.
func (in Installer) unmark(ctx context.Context, home *corev1.Namespace) error {
	if in.DryRun {
		return nil
	}
	if err := in.Client.Apply(ctx, corev1apply.Namespace(home.Name), client.FieldOwner(fieldManager)); err != nil {
		return err
	}
	// An installation from exported manifests has another field manager.
	_, err := kube.Update(ctx, in.Client, home, func() error {
		delete(home.Labels, settings.NamespaceLabel)
		return nil
	})
	return err
}
