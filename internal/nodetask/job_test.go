package nodetask

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/internal/settings"
)

var (
	pinned = map[string]string{corev1.LabelHostname: "n1"}
	osd    = OSD{ClusterFSID: "11111111-1111-4111-8111-111111111111", UUID: "0a0a0a0a-0a0a-4a0a-8a0a-0a0a0a0a0a0a", ID: 3}
)

func hostPaths(pod corev1.PodSpec) (paths []string) {
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			paths = append(paths, volume.HostPath.Path)
		}
	}
	return paths
}

func TestCryptCloseJob(t *testing.T) {
	toleration := corev1.Toleration{Key: "storage", Operator: corev1.TolerationOpExists}
	job, err := Job{
		Name: "close", Request: CloseEncrypted{OSD: osd}, NodeSelector: pinned,
		Tolerations: []corev1.Toleration{toleration}, PriorityClassName: "osds", CephImage: "ceph:v18",
	}.Build(settings.Default())
	if err != nil {
		t.Fatal(err)
	}
	pod := job.Spec.Template.Spec
	task := pod.Containers[0]
	for what, ok := range map[string]bool{
		"backoff 3, deadline 600 s": *job.Spec.BackoffLimit == 3 && *job.Spec.ActiveDeadlineSeconds == 600,
		"pinned":                    pod.NodeSelector[corev1.LabelHostname] == "n1",
		"privileged as root":        *task.SecurityContext.Privileged && *task.SecurityContext.RunAsUser == 0,
		"host IPC and no more":      pod.HostIPC && !pod.HostPID && !pod.HostNetwork,
		"host /dev and /run/udev":   slices.Equal(hostPaths(pod), []string{"/dev", "/run/udev"}),
		"udev sync off":             slices.Contains(task.Env, corev1.EnvVar{Name: "DM_DISABLE_UDEV", Value: "1"}),
		"placed like the OSD":       slices.Contains(pod.Tolerations, toleration) && pod.PriorityClassName == "osds",
		"no token":                  !*pod.AutomountServiceAccountToken,
		"runs the copied binary":    slices.Equal(task.Command, []string{pod.InitContainers[0].Command[3], "node", "close-encrypted-devices"}),
	} {
		if !ok {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestLightJob(t *testing.T) {
	job, err := Job{Name: "light", Request: Light{DiskID: "serial:$(HOME)"}, NodeSelector: pinned}.Build(settings.Default())
	if err != nil {
		t.Fatal(err)
	}
	if *job.Spec.BackoffLimit != 0 || *job.Spec.ActiveDeadlineSeconds != 60 {
		t.Errorf("%d retries in %d s", *job.Spec.BackoffLimit, *job.Spec.ActiveDeadlineSeconds)
	}
	// The kubelet turns $$ into $, and would expand a plain $(NAME).
	var sent Light
	if err := json.Unmarshal([]byte(job.Spec.Template.Spec.Containers[0].Args[1]), &sent); err != nil || sent.DiskID != "serial:$$(HOME)" {
		t.Errorf("sent %+v, %v", sent, err)
	}
}

func TestJobMustBePinned(t *testing.T) {
	if _, err := (Job{Name: "wipe", Request: Wipe{}}).Build(settings.Default()); err == nil {
		t.Error("built a wipe that could run on any node")
	}
}

// A replacement that is under way during an upgrade depends on this value.
func TestNewUUIDNeverChanges(t *testing.T) {
	if got, want := (Prepare{Old: osd}).NewUUID(), "f6dc2274-2f7e-5d41-9d88-6331cf89ebe1"; got != want {
		t.Errorf("uuid = %s, want %s", got, want)
	}
}

func TestOSDMustBeFullyIdentified(t *testing.T) {
	if err := osd.Validate(); err != nil {
		t.Error(err)
	}
	for _, bad := range []OSD{
		{UUID: osd.UUID},
		{ClusterFSID: osd.ClusterFSID},
		{ClusterFSID: osd.ClusterFSID, UUID: strings.ToUpper(osd.UUID)},
		// Ceph shows this for a destroyed OSD.
		{ClusterFSID: osd.ClusterFSID, UUID: "00000000-0000-0000-0000-000000000000"},
		{ClusterFSID: osd.ClusterFSID, UUID: osd.UUID, ID: -1},
	} {
		if bad.Validate() == nil {
			t.Errorf("%#v passed", bad)
		}
	}
}
