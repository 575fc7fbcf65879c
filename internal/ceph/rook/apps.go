package rook

import corev1 "k8s.io/api/core/v1"

// The values of the label "app" on what Rook makes for OSDs.
const (
	OSDApp     = "rook-ceph-osd"
	PrepareApp = "rook-ceph-osd-prepare"
)

// Labels on the Deployments of daemons.
const (
	OSDIDLabel   = "ceph-osd-id"
	VersionLabel = "rook-version"
	// FenceLabel keeps Rook from changing the Deployment.
	FenceLabel = "ceph.rook.io/do-not-reconcile"
)

// PauseLabel makes Rook ignore changes to one of its resources.
const PauseLabel = "do_not_reconcile"

// The annotations of Rook's own flow for replacing an OSD, on its Deployment.
const (
	ReplaceRequested  = "osd.rook.io/replace"
	ReplaceInProgress = "osd.rook.io/replace-in-progress"
	ReplaceReady      = "osd.rook.io/replace-ready-for-swap"
)

// The variables by which an OSD's pod names its OSD, and a prepare Job's its devices.
const (
	OSDUUIDVariable = "ROOK_OSD_UUID"
	DevicesVariable = "ROOK_DATA_DEVICES"
)

// Variable is the value that a pod's containers give a variable, or nothing.
func Variable(pod *corev1.PodSpec, name string) string {
	for _, container := range pod.Containers {
		for _, env := range container.Env {
			if env.Name == name {
				return env.Value
			}
		}
	}
	return ""
}
