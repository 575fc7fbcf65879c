package drivegroup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/property"
)

// changeWorld changes one thing, and as the API server would, nothing in place.
func changeWorld(t *rapid.T, w drivegroup.World, version string) drivegroup.World {
	w.Hosts, w.Groups = slices.Clone(w.Hosts), slices.Clone(w.Groups)
	at, g := rapid.IntRange(0, len(w.Hosts)-1).Draw(t, "host"), rapid.IntRange(0, len(w.Groups)-1).Draw(t, "group")
	h := &w.Hosts[at]
	h.Node = h.Node.DeepCopy()
	switch rapid.SampledFrom([]string{"disks", "disks", "claim", "barred", "listed", "foreign", "filled", "spec", "gone", "added", "full"}).Draw(t, "change") {
	case "disks":
		h.Node = drawHost(t, h.Name).Node
	case "claim":
		h.Node.Spec.Claims = []v1alpha1.Claim{{DiskID: rapid.SampledFrom([]string{"twin", "n0-0", "n1-0"}).Draw(t, "held"), Kind: v1alpha1.ClaimHeld}}
		h.Node.ResourceVersion = ""
	case "barred":
		h.Barred = rapid.SampledFrom([]string{"", "cordoned"}).Draw(t, "why")
	case "listed":
		h.Selection = selection(t, "nodes: [{name: n1, devices: [{name: "+rapid.SampledFrom([]string{"sda", "sdb"}).Draw(t, "device")+"}]}]")
	case "foreign":
		h.Foreign = []rook.Selection{selection(t, "{useAllNodes: true, deviceFilter: sda}")}
	case "filled":
		w.Groups[g].Status.Hosts = []v1alpha1.DriveGroupHost{{Name: h.Name, PathsFilled: 1}}
	case "spec":
		w.Groups[g].Spec = drawGroup(t, w.Groups[g].Name).Spec
	case "gone":
		w.Hosts = w.Hosts[min(1, len(w.Hosts)-1):]
	case "added":
		w.Hosts = append(w.Hosts, drawHost(t, "n9"+version))
	case "full":
		w.ClusterBytes = rook.MaxClusterBytes - rapid.IntRange(0, 1000).Draw(t, "room")
	}
	return w
}

func TestAPlannerWithAMemoryPlansAsANewOne(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		w, planner := drawWorld(t), &drivegroup.Planner{}
		for i := range w.Groups {
			w.Groups[i].Generation = 1
		}
		for step := range 8 {
			version := fmt.Sprint(step + 1)
			for _, h := range w.Hosts {
				if h.Node.ResourceVersion == "" {
					h.Node.ResourceVersion = version
				}
			}
			kept, fresh := planner.Plan(w), drivegroup.NewPlan(w)
			kept.HostsPlanned = fresh.HostsPlanned
			if got, want := snapshot(t, kept), snapshot(t, fresh); got != want {
				t.Fatalf("after %d changes the plan is\n%s\nand a new planner's\n%s", step, got, want)
			}
			w = changeWorld(t, w, version)
		}
	})
}

func manyHosts(t *testing.T, hosts, disks int, groups ...string) drivegroup.World {
	var w drivegroup.World
	for i := range hosts {
		h := host(fmt.Sprintf("n%03d", i))
		h.Node.ResourceVersion = "1"
		for d := range disks {
			h.Node.Status.Disks = append(h.Node.Status.Disks, hdd(fmt.Sprintf("sd%c", 'a'+d), fmt.Sprint(h.Name, "-", d)))
		}
		w.Hosts = append(w.Hosts, h)
	}
	for _, fields := range groups {
		w.Groups = append(w.Groups, *group(t, "", fields))
	}
	return w
}

func TestAChangedDiskIsPlannedOnlyWhereItIsSeen(t *testing.T) {
	w, planner := manyHosts(t, 50, 4, spinning), &drivegroup.Planner{}
	expect := func(what string, hosts int) {
		t.Helper()
		if planned := planner.Plan(w).HostsPlanned; planned != hosts {
			t.Errorf("%s: %d hosts were planned, want %d", what, planned, hosts)
		}
	}
	swap := func(id string) {
		node := w.Hosts[7].Node.DeepCopy()
		node.Status.Disks[0], node.ResourceVersion = hdd("sda", id), node.ResourceVersion+"0"
		w.Hosts[7].Node = node
	}
	expect("at first", 50)
	expect("with no change", 0)
	swap("new")
	expect("a new disk", 1)
	swap("n020-1")
	expect("a disk that another host sees too", 2)
	swap("new")
	expect("its end", 2)
}

func TestAGroupThatOutgrowsTheClusterTakesNothing(t *testing.T) {
	w := manyHosts(t, 20, 24, spinning, "service_id: later, placement: {hosts: [n000]}, data_devices: {rotational: 0}")
	w.Hosts[0].Node.Status.Disks[0].Rotational = false
	w.ClusterBytes = rook.MaxClusterBytes - 10_000
	plan := drivegroup.NewPlan(w)
	refusal, _ := plan.Groups[0].Refusal()
	if refusal.Reason != v1alpha1.DriveGroupTooLarge || !strings.Contains(refusal.Message, "listing 479 more of") || plan.Groups[0].TakesNew() {
		t.Errorf("the large group has %+v", refusal)
	}
	if claims := plan.Claims["n000"]; len(claims) != 1 || claims[0].Name != "later" || len(plan.Claims["n001"]) > 0 {
		t.Errorf("only the small group should have a claim: %v", plan.Claims)
	}
}

// The planner's reckoning must never be short of what its disks then take, nor far over it.
func TestThePlannerKnowsHowMuchTheClusterGrows(t *testing.T) {
	for _, fields := range []string{spinning, spinning + ", encrypted: true, osds_per_device: 2, crush_device_class: slow"} {
		w, cluster := manyHosts(t, 10, 24, fields), rook.Cluster{Unstructured: rook.KindCluster.New("x", "x")}
		cluster.Object["spec"] = map[string]any{"storage": map[string]any{"nodes": []any{}}}
		before, plan := cluster.Bytes(), drivegroup.NewPlan(w).Groups[0]
		for _, h := range plan.Hosts {
			if cluster.AddDevices(h.Host.Host, h.Handover()...) != nil || plan.Group.Spec.Encrypted && encrypt(cluster, h.Host.Host) != nil {
				t.Fatal("cannot list the disks")
			}
		}
		growth := cluster.Bytes() - before
		for room, fits := range map[int]bool{growth - 1: false, growth + growth/50: true} {
			w.ClusterBytes = rook.MaxClusterBytes - room
			if takes := drivegroup.NewPlan(w).Groups[0].TakesNew(); takes != fits {
				t.Errorf("%s: with room for %d of %d bytes, taking the disks is %t", fields, room, growth, takes)
			}
		}
	}
}
