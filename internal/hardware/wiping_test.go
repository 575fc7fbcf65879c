package hardware

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware/signature"
)

func TestOnlyUseStandsAgainstWiping(t *testing.T) {
	labels := []v1alpha1.Signature{{Type: "ext4"}, {Type: signature.Unknown}, {Type: signature.BlueStore, Offset: 1 << 30}}
	held := v1alpha1.Contents{Holders: []string{"dm-1"}}
	for name, c := range map[string]struct {
		disk v1alpha1.Disk
		want []string
	}{
		"labels and partitions": {v1alpha1.Disk{Contents: v1alpha1.Contents{Signatures: labels}, Partitions: []v1alpha1.Partition{{Name: "sda1"}}}, []string{}},
		"an OSD's own volumes":  {v1alpha1.Disk{Contents: held, OSDs: []v1alpha1.OSDVolume{{UUID: "u", LogicalVolume: "vg/lv"}}}, []string{}},
		"someone's volumes":     {v1alpha1.Disk{Contents: held}, []string{"is held by dm-1"}},
		"a mount":               {v1alpha1.Disk{Contents: v1alpha1.Contents{Mounts: []string{"/srv"}}}, []string{"is mounted at /srv"}},
	} {
		refuseUsed(&c.disk)
		if diff := cmp.Diff(c.want, AgainstWiping(c.disk)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestManyLabelsHideNoReasonAgainstWiping(t *testing.T) {
	disks := []v1alpha1.Disk{{Name: "sda", ID: "twin"}, {Name: "sdb", ID: "twin"}}
	for i := range maxReasons {
		disks[0].Signatures = append(disks[0].Signatures, v1alpha1.Signature{Type: strconv.Itoa(i)})
	}
	refuseUsed(&disks[0])
	refuseDuplicates(disks)
	if got := AgainstWiping(disks[0]); len(got) != 1 {
		t.Errorf("the reasons are %q", got)
	}
}
