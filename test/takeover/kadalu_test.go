package takeover_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/settings"
)

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}
}

// withKadalu has a Replica2 pool with one volume, and a second pool, and has asked for the first to be adopted.
func withKadalu(t *testing.T) *world {
	t.Parallel()
	return newWorld(t).askForAdoption()
}

func (w *world) askForAdoption() *world {
	id := uuid.NewString()
	record := kadalu.Record{Name: w.name, VolumeID: id, Type: v1alpha1.PoolReplica2}
	labels := map[string]string{"name": "kadalu"}
	selector, template := &metav1.LabelSelector{MatchLabels: labels}, corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec()}
	for i := range 2 {
		record.Bricks = append(record.Bricks, kadalu.RecordedBrick{Index: i, Hostname: fmt.Sprint("h", i), Path: w.path(i)})
		w.storage[w.path(i)] = &brick.Finding{VolumeID: id, Names: 5}
		w.create(&appsv1.StatefulSet{ObjectMeta: w.kadalus(w.serverName(i)), Spec: appsv1.StatefulSetSpec{Selector: selector, Template: template}})
	}
	text, err := json.Marshal(record)
	w.must(err)
	w.create(
		&corev1.ConfigMap{ObjectMeta: w.meta("kadalu-info"), Data: map[string]string{w.name + ".info": string(text), "other.info": "{}"}},
		&appsv1.Deployment{ObjectMeta: w.kadalus("operator"), Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
		&storagev1.StorageClass{
			ObjectMeta:  metav1.ObjectMeta{Name: "kadalu." + w.name, Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}},
			Provisioner: "kadalu", Parameters: map[string]string{"storage_name": w.name},
		},
		w.kadaluVolume(w.name, "subvol/aa/bb/pvc-1"),
	)
	w.react = w.runServers
	w.runServers()
	w.begin(kadalu.AdoptedID(id), v1alpha1.PoolWork{Adopt: &v1alpha1.AdoptPool{Namespace: w.name}})
	return w
}

func (w *world) kadalus(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.name, Name: name, Labels: map[string]string{"app.kubernetes.io/part-of": "kadalu"}}
}

// hasJournal tells whether a swap of volumes or classes is under way.
func (w *world) hasJournal() bool {
	err := server.Client.Get(w.Context(), client.ObjectKey{Namespace: settings.Default().Namespace, Name: "pool-" + w.name + "-adoption"}, &corev1.ConfigMap{})
	w.must(client.IgnoreNotFound(err))
	return err == nil
}

func (w *world) serverName(i int) string { return fmt.Sprintf("server-%s-%d", w.name, i) }

func (w *world) kadaluVolume(name, path string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": "kadalu"}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			ClaimRef: &corev1.ObjectReference{Namespace: w.name, Name: "claim", UID: "1"}, MountOptions: []string{"ignored"},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: "kadalu", VolumeHandle: "pvc-1", VolumeAttributes: map[string]string{"hostvol": w.name, "pvtype": "subvol", "path": path},
			}},
		},
	}
}

// runServers gives Kadalu's StatefulSets their pods.
func (w *world) runServers() {
	w.must(w.checkServers())
	for i := range 2 {
		pod := &corev1.Pod{ObjectMeta: w.meta(w.serverName(i) + "-0"), Spec: podSpec()}
		if wanted, running := w.server(i); wanted && !running {
			w.create(pod)
		} else if running && !wanted {
			w.must(server.Client.Delete(w.Context(), pod))
		}
	}
}

func (w *world) server(i int) (wanted, running bool) {
	var set appsv1.StatefulSet
	return w.get(w.serverName(i), &set) && *set.Spec.Replicas > 0, w.get(w.serverName(i)+"-0", &corev1.Pod{})
}

// checkServers returns what is broken of all that must hold after any write.
func (w *world) checkServers() error {
	ours, all := w.get(w.name, &v1alpha1.StoragePool{}), true
	for i := range 2 {
		wanted, running := w.server(i)
		if stamped := w.storage[w.path(i)].Stamp != nil; stamped && (running || wanted) || ours && !stamped {
			return fmt.Errorf("brick %d is stamped: %t, with Kadalu's server: %t, and with ours: %t", i, stamped, running || wanted, ours)
		}
		all = all && running
	}
	var operator appsv1.Deployment
	if w.get("operator", &operator); *operator.Spec.Replicas > 0 && !all && w.op != nil && !w.op.Spec.Confirmed {
		return errors.New("Kadalu's operator runs without its servers, and would make the pool anew")
	}
	return nil
}

// kadalu is all that going back must restore.
func (w *world) kadalu() []any {
	var (
		info     corev1.ConfigMap
		operator appsv1.Deployment
		first    appsv1.StatefulSet
		class    storagev1.StorageClass
		pv       corev1.PersistentVolume
	)
	found := []bool{
		w.get("kadalu-info", &info), w.get("operator", &operator), w.get(w.serverName(0), &first), w.get("kadalu."+w.name, &class), w.get(w.name, &pv),
		w.get(w.name, &v1alpha1.StoragePool{}), w.hasJournal(),
	}
	return []any{
		found, info.Data, operator.Spec.Replicas, operator.Annotations, first.Spec.Replicas, class.Provisioner, class.Annotations, class.Labels, class.Parameters,
		pv.Spec, pv.Annotations, pv.Labels, pv.Finalizers, *w.storage[w.path(0)], *w.storage[w.path(1)], len(w.volumes),
	}
}

func (w *world) user() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: w.meta("app"), Spec: podSpec()}
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "claim"}}
	pod.Spec.NodeName, pod.Spec.Volumes = "node-h0", []corev1.Volume{{Name: "data", VolumeSource: source}}
	w.create(pod)
	return pod
}
