package operator

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/rookpods"
)

func TestTheCacheKeepsWhatControllersReadOfRooksWorkloads(t *testing.T) {
	osd := rookpods.Deployment(rookpods.OSD("rook", 7, "n1"))
	osd.Status.ReadyReplicas = 1
	job := &batchv1.Job{Spec: batchv1.JobSpec{Template: *osd.Spec.Template.DeepCopy()}}
	devices := corev1.EnvVar{Name: rook.DevicesVariable, Value: "[]"}
	job.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "OTHER"}, devices}
	for _, object := range []any{osd, osd, job} { // a cache may pass an object twice
		if _, err := trimWorkload(object); err != nil {
			t.Fatal(err)
		}
	}
	for pod, variable := range map[*corev1.PodSpec]corev1.EnvVar{
		&osd.Spec.Template.Spec: {Name: rook.OSDUUIDVariable, Value: rookpods.OSDUUID(7)}, &job.Spec.Template.Spec: devices,
	} {
		want := corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelHostname: "n1"}, Containers: []corev1.Container{{Env: []corev1.EnvVar{variable}}}}
		if diff := cmp.Diff(want, *pod); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if osd.Labels["ceph-osd-id"] != "7" || osd.Status.ReadyReplicas != 1 {
		t.Errorf("the OSD has the labels %v and the status %+v", osd.Labels, osd.Status)
	}
}
