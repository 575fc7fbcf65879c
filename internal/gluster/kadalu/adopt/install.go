package adopt

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/kube"
)

// pausedAnnotation on Kadalu's operator has the replicas that it had.
const pausedAnnotation = "stowage.dev/paused-replicas"

func (a *Adoption) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: a.Namespace, Name: name}
}

func (a *Adoption) serverKey(index int) client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: fmt.Sprintf("server-%s-%d", a.Name, index)}
}

func (a *Adoption) serverPodKey(index int) client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: a.serverKey(index).Name + "-0"}
}

// moveRecord renames the key of the pool's record, or with no suffix to go to, removes it.
func (a *Adoption) moveRecord(ctx context.Context, from, to string) (*corev1.ConfigMap, error) {
	info := &corev1.ConfigMap{ObjectMeta: a.meta(ConfigMapName)}
	_, err := kube.Update(ctx, a.Live, info, func() error {
		text, found := info.Data[a.Name+from]
		if !found {
			return nil
		}
		delete(info.Data, a.Name+from)
		if _, aside := info.Data[a.Name+asideSuffix]; to != "" && !aside {
			info.Data[a.Name+to] = text
		}
		return nil
	})
	return info, err
}

// StopKadalu hides the pool from Kadalu's driver, which goes on serving its other pools, and stops its operator and the pool's servers.
// It ends with a second check of the bricks, which nothing changes any more.
func (a *Adoption) StopKadalu(ctx context.Context) (string, error) {
	if _, err := a.moveRecord(ctx, liveSuffix, asideSuffix); err != nil {
		return "", err
	}
	if waiting, err := a.pauseOperator(ctx); waiting != "" || err != nil {
		return waiting, err
	}
	if _, err := a.scaleServers(ctx, 0); err != nil {
		return "", err
	}
	for i := range a.Bricks {
		if err := a.Live.Get(ctx, a.serverPodKey(i), &corev1.Pod{}); !apierrors.IsNotFound(err) {
			return fmt.Sprintf("waiting for Kadalu's pod %s to stop", a.serverPodKey(i)), err
		}
	}
	return a.checkAgain(ctx)
}

func (a *Adoption) pauseOperator(ctx context.Context) (string, error) {
	operator := &appsv1.Deployment{ObjectMeta: a.meta(operatorName)}
	_, err := kube.Update(ctx, a.Live, operator, func() error {
		if replicas := ptr.Deref(operator.Spec.Replicas, 1); replicas > 0 {
			metav1.SetMetaDataAnnotation(&operator.ObjectMeta, pausedAnnotation, strconv.Itoa(int(replicas)))
			operator.Spec.Replicas = new(int32(0))
		}
		return nil
	})
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	var pods corev1.PodList
	if err := a.Live.List(ctx, &pods, client.InNamespace(a.Namespace), client.MatchingLabels(operator.Spec.Selector.MatchLabels)); err != nil {
		return "", err
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return fmt.Sprintf("waiting for Kadalu's pod %s/%s to stop", pod.Namespace, pod.Name), nil
		}
	}
	return "", nil
}

// resumeOperator does so once no adoption needs it stopped, if it has a pool left.
func (a *Adoption) resumeOperator(ctx context.Context, info *corev1.ConfigMap) error {
	if len(poolsIn(info, asideSuffix)) > 0 || len(poolsIn(info, liveSuffix)) == 0 {
		return nil
	}
	operator := &appsv1.Deployment{ObjectMeta: a.meta(operatorName)}
	_, err := kube.Update(ctx, a.Live, operator, func() error {
		if replicas, err := strconv.ParseInt(operator.Annotations[pausedAnnotation], 10, 32); err == nil {
			operator.Spec.Replicas = new(int32(replicas))
		}
		delete(operator.Annotations, pausedAnnotation)
		return nil
	})
	return client.IgnoreNotFound(err)
}

// scaleServers returns the indexes of the servers that exist.
func (a *Adoption) scaleServers(ctx context.Context, replicas int32) (found []int, err error) {
	for i := range a.Bricks {
		server := &appsv1.StatefulSet{ObjectMeta: a.meta(a.serverKey(i).Name)}
		if _, err := kube.Update(ctx, a.Live, server, func() error { server.Spec.Replicas = &replicas; return nil }); err == nil {
			found = append(found, i)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return found, nil
}

// startKadalu undoes StopKadalu. The operator comes last: finding no server, it would give the pool a new volume id.
func (a *Adoption) startKadalu(ctx context.Context) (string, error) {
	servers, err := a.scaleServers(ctx, 1)
	if err != nil {
		return "", err
	}
	info, err := a.moveRecord(ctx, asideSuffix, liveSuffix)
	if err != nil {
		return "", err
	}
	for _, i := range servers {
		var pod corev1.Pod
		if err := a.Live.Get(ctx, a.serverPodKey(i), &pod); err != nil || pod.DeletionTimestamp != nil {
			return fmt.Sprintf("waiting for Kadalu's pod %s", a.serverPodKey(i)), client.IgnoreNotFound(err)
		}
	}
	return "", a.resumeOperator(ctx, info)
}

// RemoveKadalu deletes what Kadalu has of the pool. There is no way back from it.
func (a *Adoption) RemoveKadalu(ctx context.Context) (string, error) {
	manifests := &unstructured.UnstructuredList{}
	manifests.SetGroupVersionKind(kadalu.StorageKind.GroupVersion().WithKind(kadalu.StorageKind.Kind + "List"))
	if err := a.Live.List(ctx, manifests); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return "", err
	}
	var objects []client.Object
	for _, manifest := range manifests.Items {
		if manifest.GetName() == a.Name {
			objects = append(objects, &manifest)
		}
	}
	for i := range a.Bricks {
		objects = append(objects, &appsv1.StatefulSet{ObjectMeta: a.meta(a.serverKey(i).Name)})
	}
	for _, object := range objects {
		if err := a.Live.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return "", err
		}
	}
	if _, err := a.moveRecord(ctx, liveSuffix, ""); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	info, err := a.moveRecord(ctx, asideSuffix, "")
	if err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return "", a.resumeOperator(ctx, info)
}
