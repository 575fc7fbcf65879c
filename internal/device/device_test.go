package device

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/apiserver"
)

func TestInUse(t *testing.T) {
	osd := func(uuid string) []v1alpha1.OSDVolume { return []v1alpha1.OSDVolume{{ID: new(int32(3)), UUID: uuid}} }
	for want, c := range map[string]struct {
		disk  v1alpha1.Disk
		claim v1alpha1.ClaimKind
	}{
		"holds osd.3":                 {v1alpha1.Disk{OSDs: osd("alive")}, v1alpha1.ClaimHeld},
		"claimed by DriveGroup":       {v1alpha1.Disk{}, v1alpha1.ClaimDriveGroup},
		"claimed by OSDRemoval":       {v1alpha1.Disk{}, v1alpha1.ClaimOSDRemoval},
		"claimed by StoragePool":      {v1alpha1.Disk{OSDs: osd("purged")}, v1alpha1.ClaimStoragePool},
		"belongs to PersistentVolume": {v1alpha1.Disk{Unavailable: []string{"has partitions", "belongs to PersistentVolume local"}}, ""},
		"":                            {v1alpha1.Disk{OSDs: osd("purged"), Unavailable: []string{"is used by osd.3"}}, v1alpha1.ClaimDriveGroup},
	} {
		c.disk.Name, c.disk.ID = "sda", "id"
		node := &v1alpha1.StorageNode{}
		if c.claim != "" {
			claim.Transfer(node, v1alpha1.Claim{DiskID: "id", Kind: c.claim})
		}
		got := InUse(Located{node, c.disk}, func(v v1alpha1.OSDVolume) bool { return v.UUID == "alive" })
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFindAndRelease(t *testing.T) {
	ctx, c := t.Context(), apiserver.New(t, apiserver.Options{Stowage: true}).Client
	for _, host := range []string{"n1", "n2"} {
		node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: host}, Spec: v1alpha1.StorageNodeSpec{Claims: []v1alpha1.Claim{
			{DiskID: host + "-a", Kind: v1alpha1.ClaimHeld}, {DiskID: host + "-b", Kind: v1alpha1.ClaimDriveGroup, Name: "group"},
			{DiskID: host + "-pulled", Kind: v1alpha1.ClaimOSDRemoval, Name: "deleted"},
			{DiskID: host + "-brick", Kind: v1alpha1.ClaimStoragePool, Name: "pool"}, {DiskID: host + "-orphan", Kind: v1alpha1.ClaimStoragePool, Name: "group"},
		}}}
		if err := c.Create(ctx, node); err != nil {
			t.Fatal(err)
		}
		node.Status.Disks = []v1alpha1.Disk{{Name: "sda", ID: host + "-a", Serial: "SN" + host}, {Name: "sdb", ID: host + "-b"}, {Name: "sdc", ID: "twin"}, {Name: "sdd", ID: "twin"}}
		if err := c.Status().Update(ctx, node); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Create(ctx, &v1alpha1.DriveGroup{ObjectMeta: metav1.ObjectMeta{Name: "group"}, Spec: v1alpha1.DriveGroupSpec{
		ClusterNamespace: "rook-ceph", Placement: v1alpha1.HostSelector{HostPattern: "*"}, DataDevices: v1alpha1.DeviceSelector{All: true},
	}}); err != nil {
		t.Fatal(err)
	}
	if err := c.Create(ctx, &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}, Spec: v1alpha1.StoragePoolSpec{
		Type: v1alpha1.PoolReplica1, Bricks: []v1alpha1.Brick{{Node: "n1", Device: "n1-brick"}},
	}}); err != nil {
		t.Fatal(err)
	}
	tasks := Tasks{Runner: nodetask.Runner{Live: c, Settings: settings.Default()}}
	for _, step := range []struct {
		host, name, refusal string
		released            bool
	}{
		{name: "/dev/sda", refusal: "could be /dev/sda on n1 or /dev/sda on n2"},
		{host: "n3", name: "sda", refusal: `a host "n3"`},
		{host: "n1", name: "sdz", refusal: `no disk "sdz" on n1`},
		{host: "n1", name: "sdc", refusal: "no identity of its own"},
		{host: "n1", name: "sdb", refusal: "not held but claimed by DriveGroup"},
		{host: "n1", name: "n1-brick", refusal: "not held but claimed by StoragePool"},
		{host: "n1", name: "n1-orphan", released: true},
		{name: "SNn2", released: true},
		{host: "n2", name: "/dev/sda"},
		{host: "n1", name: "n1-pulled", released: true},
	} {
		var released bool
		disk, err := Find(ctx, c, step.host, step.name)
		if err == nil {
			released, err = tasks.Release(ctx, disk)
		}
		if (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) || err == nil && released != step.released {
			t.Errorf("%+v: got %v, %v", step, released, err)
		}
	}
}
