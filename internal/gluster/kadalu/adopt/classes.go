package adopt

import (
	"context"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
)

// adoptedAnnotation on a class names the pool with which it came from Kadalu.
const adoptedAnnotation = "stowage.dev/adopted-with"

// kadalusClasses lists the classes that go with the pool. Those that any pool may serve go with Kadalu's last.
func (a *Adoption) kadalusClasses(ctx context.Context, spec *v1alpha1.StoragePoolSpec, last bool) (classes []storagev1.StorageClass, err error) {
	var all storagev1.StorageClassList
	if err := a.Live.List(ctx, &all); err != nil {
		return nil, err
	}
	for _, class := range all.Items {
		selector, understood := selectorOf(class)
		switch {
		case class.Provisioner != kadalu.Driver:
		case class.Name == kadalu.ClassName(a.Name), understood && selector.NamesPool() && selector.Allows(a.Name, spec), understood && !selector.NamesPool() && last:
			classes = append(classes, class)
		}
	}
	return classes, nil
}

func selectorOf(class storagev1.StorageClass) (selector kadalu.Selector, understood bool) {
	for name, value := range class.Parameters {
		if known, err := selector.Read(name, value); err != nil || !known && !strings.HasPrefix(name, "csi.storage.k8s.io/") {
			return selector, false
		}
	}
	return selector, true
}

func (a *Adoption) takeClasses(ctx context.Context, plan Plan) error {
	classes, err := a.kadalusClasses(ctx, &plan.Pool.Spec, len(plan.Others) == 0)
	if err != nil {
		return err
	}
	for i := range classes {
		class := &classes[i]
		class.ObjectMeta, class.Provisioner = successorMeta(class.ObjectMeta), v1alpha1.PoolDriver
		metav1.SetMetaDataAnnotation(&class.ObjectMeta, adoptedAnnotation, a.Name)
		if class.Name == plan.Pool.ClassName() {
			metav1.SetMetaDataLabel(&class.ObjectMeta, v1alpha1.PoolLabel, a.Name)
		}
	}
	return a.replace(ctx, replacements{Classes: classes})
}

func (a *Adoption) returnClasses(ctx context.Context) error {
	var all storagev1.StorageClassList
	if err := a.Live.List(ctx, &all); err != nil {
		return err
	}
	var next replacements
	for _, class := range all.Items {
		if class.Provisioner == v1alpha1.PoolDriver && class.Annotations[adoptedAnnotation] == a.Name {
			class.ObjectMeta, class.Provisioner = successorMeta(class.ObjectMeta), kadalu.Driver
			delete(class.Annotations, adoptedAnnotation)
			delete(class.Labels, v1alpha1.PoolLabel)
			next.Classes = append(next.Classes, class)
		}
	}
	return a.replace(ctx, next)
}
