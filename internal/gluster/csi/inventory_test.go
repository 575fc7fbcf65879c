package csi

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestJoinNeverCallsAVolumeInUseArchived(t *testing.T) {
	var listing Listing
	for name, state := range map[string]volume.State{"bound": volume.Live, "orphan": volume.Live, "archived": volume.Archived, "restored": volume.Archived} {
		listing.Volumes = append(listing.Volumes, volume.Report{Record: volume.Record{Name: name, State: state}})
	}
	var pvs []corev1.PersistentVolume
	for handle, driver := range map[string]string{
		"a/bound": v1alpha1.PoolDriver, "a/restored": v1alpha1.PoolDriver, "a/gone": v1alpha1.PoolDriver, "down/bound": v1alpha1.PoolDriver, "a/archived": "other",
	} {
		pv := corev1.PersistentVolume{Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}}
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: handle}
		pvs = append(pvs, pv)
	}
	var got []string
	for _, v := range Join(pvs, map[string]Listing{"a": listing}) {
		got = append(got, v.ID().String()+" "+v.State)
	}
	want := []string{"a/archived Archived", "a/bound Bound", "a/gone Missing", "a/orphan Unclaimed", "a/restored Bound", "down/bound Bound"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
