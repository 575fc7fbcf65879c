package adopt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// originalAnnotation on a PersistentVolume holds an original, as JSON.
const originalAnnotation = "stowage.dev/kadalu"

// original is what a PersistentVolume loses to its adoption. Kadalu ignores mount options, so they are not carried over.
type original struct {
	CSI          *corev1.CSIPersistentVolumeSource `json:"csi"`
	MountOptions []string                          `json:"mountOptions,omitempty"`
	Finalizers   []string                          `json:"finalizers,omitempty"`
}

// volumeSet is a pool's PersistentVolumes: still Kadalu's, adopted, and made since.
type volumeSet struct{ kadalus, adopted, newer []corev1.PersistentVolume }

func (a *Adoption) volumes(ctx context.Context) (set volumeSet, err error) {
	var all corev1.PersistentVolumeList
	if err := a.Live.List(ctx, &all); err != nil {
		return set, err
	}
	for _, pv := range all.Items {
		switch driver := driverOf(&pv); {
		case driver == kadalu.Driver && pv.Spec.CSI.VolumeAttributes["hostvol"] == a.Name:
			set.kadalus = append(set.kadalus, pv)
		case driver != v1alpha1.PoolDriver || path.Dir(pv.Spec.CSI.VolumeHandle) != a.Name:
		case pv.Annotations[originalAnnotation] != "":
			set.adopted = append(set.adopted, pv)
		default:
			set.newer = append(set.newer, pv)
		}
	}
	return set, nil
}

// records returns the record of each of Kadalu's PersistentVolumes, in order.
func records(pvs []corev1.PersistentVolume, single bool) ([]volume.Record, error) {
	all, origins := make([]volume.Record, len(pvs)), map[string]string{}
	for i, pv := range pvs {
		var err error
		if all[i], err = recordOf(&pv, single); err != nil {
			return nil, reconcile.Refusef("PersistentVolume %s cannot be adopted: %w", pv.Name, err)
		}
		origins[all[i].Origin] = pv.Name
	}
	for i, record := range all {
		for above := path.Dir(record.Origin); above != "."; above = path.Dir(above) {
			if outer, nested := origins[above]; nested {
				return nil, reconcile.Refusef("PersistentVolume %s lies inside %s, and would be erased with it; mount it as a subPath of that one instead", pvs[i].Name, outer)
			}
		}
	}
	return all, nil
}

// wholePoolName names the one volume of a pool, which Kadalu gives to any number of claims.
const wholePoolName = "whole-pool"

func recordOf(pv *corev1.PersistentVolume, single bool) (volume.Record, error) {
	attributes := pv.Spec.CSI.VolumeAttributes
	record := volume.Record{SizeBytes: pv.Spec.Capacity.Storage().Value(), Origin: attributes["path"], CreatedAt: pv.CreationTimestamp.UTC()}
	if ref := pv.Spec.ClaimRef; ref != nil {
		record.Claim = ref.Namespace + "/" + ref.Name
	}
	switch {
	case pv.DeletionTimestamp != nil:
		return record, errors.New("it is being deleted; let that finish")
	case single && path.Clean("/"+record.Origin) != "/":
		return record, fmt.Errorf("it is the directory %q of a pool that is one volume, and would show the whole pool here; "+
			"give it no path, and mount that directory as a subPath", record.Origin)
	case single:
		record.Name, record.Kind, record.Origin = wholePoolName, volume.WholePool, ""
		return record, nil
	case record.Origin == "":
		return record, errors.New("it is the whole pool, which has other volumes too; set its reclaim policy to Retain, and delete it")
	}
	// The name follows from the path, so that PersistentVolumes which share a volume go on sharing it.
	record.Origin = path.Clean(record.Origin)
	if record.Name = volume.NameFor(path.Base(record.Origin)); !kadalu.IsVolumePath(record.Origin) {
		record.Name = volume.NameFor("/" + record.Origin)
	}
	record.Kind, record.FSType = volume.KadaluKind(cmp.Or(attributes["pvtype"], "subvol"))
	shared := slices.Contains(pv.Spec.AccessModes, corev1.ReadWriteMany) || slices.Contains(pv.Spec.AccessModes, corev1.ReadOnlyMany)
	switch {
	case record.Kind == "":
		return record, fmt.Errorf("its pvtype %q is unknown", attributes["pvtype"])
	case record.Kind.IsFile() && shared:
		return record, errors.New("it is an image, which serves one node at a time here; give it and its claim ReadWriteOnce")
	}
	return record, volume.CheckOrigin(record.Origin)
}

// adopted returns the PersistentVolume that takes the place of one of Kadalu's.
func (a *Adoption) adopted(old corev1.PersistentVolume, record volume.Record) (corev1.PersistentVolume, error) {
	text, err := json.Marshal(original{old.Spec.CSI, old.Spec.MountOptions, old.Finalizers})
	pv := corev1.PersistentVolume{ObjectMeta: successorMeta(old.ObjectMeta), Spec: *old.Spec.DeepCopy()}
	metav1.SetMetaDataAnnotation(&pv.ObjectMeta, originalAnnotation, string(text))
	pv.Finalizers, pv.Spec.MountOptions = slices.Clone(old.Finalizers), nil
	// A volume that someone made by hand is never erased, by either driver.
	provision.PointAt(&pv, volume.ID{Pool: a.Name, Name: record.Name}, record.Kind, old.Annotations[provision.ProvisionedByAnnotation] == kadalu.Driver)
	return pv, err
}

// returned undoes adopted, and keeps what has changed since, such as the size.
func returned(ours corev1.PersistentVolume) (corev1.PersistentVolume, error) {
	pv := corev1.PersistentVolume{ObjectMeta: successorMeta(ours.ObjectMeta), Spec: *ours.Spec.DeepCopy()}
	var was original
	if err := json.Unmarshal([]byte(ours.Annotations[originalAnnotation]), &was); err != nil || was.CSI == nil {
		return pv, reconcile.Refusef("the annotation %s of PersistentVolume %s is damaged; restore it", originalAnnotation, pv.Name)
	}
	pv.Spec.CSI, pv.Spec.MountOptions, pv.Finalizers = was.CSI, was.MountOptions, was.Finalizers
	delete(pv.Annotations, originalAnnotation)
	delete(pv.Labels, v1alpha1.PoolLabel)
	if pv.Annotations[provision.ProvisionedByAnnotation] == v1alpha1.PoolDriver {
		pv.Annotations[provision.ProvisionedByAnnotation] = kadalu.Driver
	}
	return pv, nil
}

// users names the pods that have, or are about to have, one of these volumes mounted.
func (a *Adoption) users(ctx context.Context, pvs []corev1.PersistentVolume) (string, error) {
	pods, err := pool.PodsUsing(ctx, a.Live, pvs)
	var names []string
	for _, pod := range pods {
		names = append(names, pod.Namespace+"/"+pod.Name)
	}
	return printable.Few(names, 8), err
}

func (a *Adoption) awaitNoUsers(ctx context.Context, pvs []corev1.PersistentVolume) (string, error) {
	pods, err := a.users(ctx, pvs)
	if pods == "" {
		return "", err
	}
	return "waiting for you to stop the pods that use the pool: " + pods, nil
}
