package drivegroup_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/property"
)

func drawGroup(t *rapid.T, name string) v1alpha1.DriveGroup {
	one := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	return *group(t, "", "service_id: "+name+
		", placement: "+one("placement", "{host_pattern: '*'}", "{hosts: [n0]}", "{host_pattern: {pattern: 'n[12]', pattern_type: regex}}")+
		", data_devices: "+one("data", "{all: true}", "{all: true, limit: 2}", "{rotational: 1}", "{size: '1T:', limit: 1}", "{paths: [/dev/sda, /dev/sdb]}")+
		one("db", "", "", ", db_devices: {rotational: 0}", ", db_devices: {rotational: 0, limit: 1}, block_db_size: 90G", ", db_devices: {paths: [/dev/sdc]}")+
		one("more", "", "", "", ", encrypted: true", ", osds_per_device: 2", ", unmanaged: true"))
}

func drawHost(t *rapid.T, name string) drivegroup.Host {
	h := host(name)
	for i := range rapid.IntRange(0, 6).Draw(t, "disks") {
		id := rapid.SampledFrom([]string{"", "", "", "", "", "", "twin"}).Draw(t, "id")
		if id == "" {
			id = fmt.Sprint(name, "-", i)
		}
		disk := rapid.SampledFrom([]v1alpha1.Disk{hdd("", id), hdd("", id), ssd("", id)}).Draw(t, "disk")
		disk.Name = fmt.Sprintf("sd%c", 'a'+i)
		claim := v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimDriveGroup, Role: v1alpha1.RoleData}
		switch state := rapid.IntRange(0, 9).Draw(t, "state"); {
		case state == 9:
			disk.Unavailable = []string{"mounted"}
		case id == "twin":
		case state == 8:
			claim.Kind, claim.Name = v1alpha1.ClaimHeld, "g0"
		case state == 7:
			claim.Name = rapid.SampledFrom([]string{"g0", "g1", "deleted"}).Draw(t, "holder")
		}
		if h.Node.Status.Disks = append(h.Node.Status.Disks, disk); claim.Name != "" {
			h.Node.Spec.Claims = append(h.Node.Spec.Claims, claim)
		}
	}
	return h
}

func drawWorld(t *rapid.T) drivegroup.World {
	var w drivegroup.World
	for i := range rapid.IntRange(1, 3).Draw(t, "hosts") {
		w.Hosts = append(w.Hosts, drawHost(t, fmt.Sprint("n", i)))
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "groups") {
		w.Groups = append(w.Groups, drawGroup(t, fmt.Sprint("g", i)))
	}
	return w
}

func snapshot(t *rapid.T, value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func checkSafety(t *rapid.T, w drivegroup.World, plan drivegroup.Plan) {
	sightings := map[string]int{}
	for _, h := range w.Hosts {
		for _, disk := range h.Node.Status.Disks {
			sightings[disk.ID]++
		}
		for _, c := range h.Node.Spec.Claims {
			if c.Kind == v1alpha1.ClaimHeld && !slices.Contains(plan.Claims[h.Name], c) {
				t.Fatalf("the hold on %s is gone", c.DiskID)
			}
		}
	}
	taken := map[string]bool{}
	for _, g := range plan.Groups {
		for _, h := range g.Hosts {
			checkHost(t, g.Group, h, plan.Claims[h.Host.Name])
			for _, d := range h.Disks {
				if id := d.Disk.ID; d.State == drivegroup.New && (taken[id] || sightings[id] > 1 || !d.Disk.Available() || g.Group.Spec.Unmanaged || !h.Matches) {
					t.Fatalf("%s takes %+v", g.Group.Name, d.Disk)
				}
				taken[d.Disk.ID] = taken[d.Disk.ID] || d.State != drivegroup.Left
			}
		}
	}
}

func checkHost(t *rapid.T, g *v1alpha1.DriveGroup, h drivegroup.HostPlan, claims []v1alpha1.Claim) {
	if limit, data := g.Spec.DataDevices.Limit, h.Selection().Data; limit > 0 && len(data) > int(limit) {
		t.Fatalf("%s has %v, over its limit", g.Name, data)
	}
	for _, d := range h.Disks {
		claimed := slices.Contains(claims, v1alpha1.Claim{DiskID: d.Disk.ID, Kind: v1alpha1.ClaimDriveGroup, Name: g.Name, Role: d.Role})
		if d.Reason == "" || claimed != (d.State != drivegroup.Left) {
			t.Fatalf("%s: claimed is %t for %+v", g.Name, claimed, d)
		}
		if db := d.Device.Config[rook.ConfigMetadataDevice]; db != "" &&
			!slices.Contains(claims, v1alpha1.Claim{DiskID: db[len(byID):], Kind: v1alpha1.ClaimDriveGroup, Name: g.Name, Role: v1alpha1.RoleDB}) {
			t.Fatalf("%s puts a DB on %s without a claim", g.Name, db)
		}
	}
}

// carryOut does what the controller would: it writes the claims, and hands over once they are stable.
func carryOut(t *rapid.T, w drivegroup.World, plan drivegroup.Plan, cluster rook.Cluster) (changed bool) {
	for _, h := range w.Hosts {
		changed = changed || !slices.Equal(h.Node.Spec.Claims, plan.Claims[h.Name])
		h.Node.Spec.Claims = plan.Claims[h.Name]
	}
	if changed {
		return true
	}
	for _, g := range plan.Groups {
		for _, h := range g.Hosts {
			if devices := h.Handover(); len(devices) > 0 {
				changed = true
				if err := cluster.AddDevices(h.Host.Host, devices...); err != nil {
					t.Fatal(err)
				}
				if g.Group.Spec.Encrypted && encrypt(cluster, h.Host.Host) != nil {
					t.Fatal("cannot encrypt")
				}
			}
		}
	}
	storage, err := cluster.Storage()
	if err != nil {
		t.Fatal(err)
	}
	for i := range w.Hosts {
		w.Hosts[i].Selection = storage.On(w.Hosts[i].Host)
	}
	return changed
}

func TestPlansAreSafeAndComeToRest(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w, cluster := drawWorld(t), rook.Cluster{Unstructured: rook.KindCluster.New("x", "x")}
		for range 8 {
			before := snapshot(t, w)
			plan := drivegroup.NewPlan(w)
			if snapshot(t, w) != before {
				t.Fatal("planning changed the world")
			}
			checkSafety(t, w, plan)
			if !carryOut(t, w, plan, cluster) {
				checkEncryption(t, plan)
				return
			}
		}
		t.Fatal("the plans never come to rest")
	})
}

func checkEncryption(t *rapid.T, plan drivegroup.Plan) {
	for _, g := range plan.Groups {
		for _, h := range g.Hosts {
			if len(h.Selection().Data) > 0 && h.Host.Selection.Encrypted() != g.Group.Spec.Encrypted {
				t.Fatalf("%s on %s gets the wrong encryption", g.Group.Name, h.Host.Name)
			}
		}
	}
}

func TestTheOrderOfReportsDoesNotMatter(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		want := drivegroup.NewPlan(w).Claims
		slices.Reverse(w.Groups)
		for _, h := range w.Hosts {
			h.Node.Status.Disks = rapid.Permutation(h.Node.Status.Disks).Draw(t, "order")
		}
		if diff := cmp.Diff(want, drivegroup.NewPlan(w).Claims); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestAGroupSurvivesItsExport(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		g := drawGroup(t, rapid.SampledFrom([]string{"plain", "Not_Plain.1"}).Draw(t, "id"))
		again, err := drivegroup.FromService(drivegroup.Service(&g), "")
		if err != nil || !cmp.Equal(&g, again) {
			t.Fatal(err, cmp.Diff(&g, again))
		}
	})
}

func encrypt(cluster rook.Cluster, host rook.Host) error {
	return cluster.EditStorage(func(e *rook.StorageEditor) error { return e.Encrypt(host) })
}
