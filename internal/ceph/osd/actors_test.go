package osd

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// playRook is a Rook that reconciles all the time, with every habit that can hurt.
func (w *world) playRook() {
	if node := w.node(); node != nil && len(node.Spec.Taints) == 0 && !w.rookStaysAway {
		w.provision()
	}
	var deployments appsv1.DeploymentList
	w.must(w.kube.List(w.Context(), &deployments, kubeclient.InNamespace(w.name)))
	for i := range deployments.Items {
		deployment := &deployments.Items[i]
		id, before := lastID(deployment.Labels[rook.OSDIDLabel]), deployment.DeepCopy()
		w.playRookFlow(deployment, w.ceph.osds[id])
		if !metav1.HasLabel(deployment.ObjectMeta, rook.FenceLabel) {
			deployment.Spec.Replicas = new(int32(1))
		}
		if !maps.Equal(before.Annotations, deployment.Annotations) || *before.Spec.Replicas != *deployment.Spec.Replicas {
			w.must(w.kube.Update(w.Context(), deployment))
		}
		uuid := osdUUID(deployment)
		if osd := w.ceph.osds[id]; osd != nil && osd.UUID == uuid {
			osd.Up = *deployment.Spec.Replicas > 0 && (onPVC(deployment) || w.hasAllVolumes(osd))
		}
	}
}

func (w *world) hasAllVolumes(osd *fakeOSD) bool {
	node := &v1alpha1.StorageNode{Status: v1alpha1.StorageNodeStatus{Disks: slices.DeleteFunc(slices.Clone(w.disks), hardware.Unreadable)}}
	_, _, data := labelled(node, osd.UUID, v1alpha1.RoleData)
	_, _, db := labelled(node, osd.UUID, v1alpha1.RoleDB)
	return data && (db || osd.db == "")
}

// provision makes an OSD of every blank selected disk, and a Deployment for every label that has none.
func (w *world) provision() {
	storage, err := w.cluster().Storage()
	w.must(err)
	for i := range w.disks {
		disk := &w.disks[i]
		if _, selected := storage.On(w.host()).Selects(disk); selected && disk.Available() {
			w.label(disk, w.ceph.add(w.name, newUUID(200+i), disk.Name), v1alpha1.RoleData)
		}
		for _, label := range disk.OSDs {
			if !hardware.Unreadable(*disk) && w.deployment(*label.ID) == nil {
				w.must(w.kube.Create(w.Context(), w.osdDeployment(*label.ID, label.UUID)))
			}
		}
	}
}

func (w *world) osdDeployment(id int32, uuid string) *appsv1.Deployment {
	labels := map[string]string{"app": "rook-ceph-osd", rook.OSDIDLabel: fmt.Sprint(id)}
	deployment := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: deploymentName(id), Labels: maps.Clone(labels)},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
				NodeSelector:      map[string]string{corev1.LabelHostname: w.hostname()},
				Tolerations:       []corev1.Toleration{{Key: "storage", Operator: corev1.TolerationOpExists}},
				PriorityClassName: "system-node-critical",
				Containers:        []corev1.Container{{Name: "osd", Image: "ceph:v18", Env: []corev1.EnvVar{{Name: "ROOK_OSD_UUID", Value: uuid}}}},
			}},
		},
	}
	deployment.Labels[rook.VersionLabel] = w.rookVersion
	return deployment
}

// playRookFlow takes one step of Rook's own replacement.
func (w *world) playRookFlow(deployment *appsv1.Deployment, osd *fakeOSD) {
	marks := deployment.Annotations
	switch asked, started := marks[rook.ReplaceRequested] != "", marks[rook.ReplaceInProgress] != ""; {
	case w.rookVersion != "v1.21.0" || marks[rook.ReplaceReady] != "" || !asked && !started:
	case !asked:
		osd.In = true
		delete(marks, rook.ReplaceInProgress)
		delete(deployment.Labels, rook.FenceLabel)
	case !started:
		marks[rook.ReplaceInProgress] = "true"
		fence(deployment)
	case osd.In || osd.PGs > 0:
		osd.In = false
	case osd.Up:
		deployment.Spec.Replicas = new(int32(0))
	default:
		osd.Freed, osd.UUID, marks[rook.ReplaceReady] = true, zeroUUID, "true"
	}
}

func (w *world) jobs() []batchv1.Job {
	var jobs batchv1.JobList
	w.must(w.kube.List(w.Context(), &jobs, kubeclient.InNamespace(w.name)))
	return jobs.Items
}

// playTasks is the kubelet, the garbage collector and the node tasks.
func (w *world) playTasks() {
	for _, job := range w.jobs() {
		task := job.Labels[nodetask.TaskLabel]
		switch {
		case job.DeletionTimestamp != nil:
			job.Finalizers = nil
			w.must(w.kube.Update(w.Context(), &job))
			continue
		case job.Status.StartTime != nil || task == "":
			continue
		case w.failing[task]:
			for _, kind := range []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed} {
				job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Message: "the device is busy"})
			}
		default:
			w.runTask(task, []byte(job.Spec.Template.Spec.Containers[0].Args[1]))
			job.Status.Succeeded = 1
		}
		job.Status.StartTime = &job.CreationTimestamp
		w.must(w.kube.Status().Update(w.Context(), &job))
	}
}

func decode[T nodetask.Request](w *world, text []byte) T {
	var request T
	w.must(json.Unmarshal(text, &request))
	w.ran = append(w.ran, request)
	return request
}

// ranAs lists the tasks of one type that were carried out.
func ranAs[T nodetask.Request](w *world) []T {
	var all []T
	for _, request := range w.ran {
		if typed, ok := request.(T); ok {
			all = append(all, typed)
		}
	}
	return all
}

func (w *world) runTask(task string, text []byte) {
	switch task {
	case nodetask.Wipe{}.Task():
		request := decode[nodetask.Wipe](w, text)
		if osd := w.ceph.osds[request.OSD.ID]; osd != nil && osd.UUID == request.OSD.UUID {
			w.Fatalf("wiped %s while Ceph had it", request.OSD)
		}
		for _, target := range request.Disks {
			w.erase(w.disk(target.DiskID), *request.OSD)
		}
	case nodetask.Prepare{}.Task():
		w.prepareOSD(decode[nodetask.Prepare](w, text))
	case nodetask.CloseEncrypted{}.Task():
		if request := decode[nodetask.CloseEncrypted](w, text); w.ceph.osds[request.OSD.ID].Up {
			w.Fatalf("closed the mappings of %s while it was up", request.OSD)
		}
	default:
		decode[nodetask.Light](w, text)
	}
	w.publish()
}

func (w *world) erase(disk *v1alpha1.Disk, osd nodetask.OSD) {
	disk.OSDs, disk.Unavailable = slices.DeleteFunc(disk.OSDs, osd.Owns), nil
}

func (w *world) prepareOSD(request nodetask.Prepare) {
	id := request.Old.ID
	osd := w.ceph.osds[id]
	if osd == nil {
		osd = &fakeOSD{Host: w.name, InCrush: true}
		w.ceph.osds[id] = osd
	} else if !osd.Freed {
		w.Fatalf("prepared osd.%d while the id was taken", id)
	}
	data := w.disk(request.Data.DiskID)
	osd.UUID, osd.Freed, osd.bytes = request.NewUUID(), false, data.SizeBytes/int64(len(request.Data.SharedBy))
	if slices.ContainsFunc(data.OSDs, func(v v1alpha1.OSDVolume) bool {
		return v.UUID == request.Old.UUID || !slices.Contains(request.Data.SharedBy, *v.ID)
	}) {
		w.Fatalf("prepared osd.%d on %s, which was not blank", id, data.Name)
	}
	w.label(data, id, v1alpha1.RoleData)
	if request.DB != nil {
		w.erase(w.disk(request.DB.DiskID), request.Old)
		w.label(w.disk(request.DB.DiskID), id, v1alpha1.RoleDB)
	}
}
