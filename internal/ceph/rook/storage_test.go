package rook

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

var (
	storageHost = Host{Name: "n1.example.com", Hostname: "n1"}
	storageDisk = v1alpha1.Disk{Name: "sdb", Links: []string{"/dev/disk/by-id/wwn-1", "/dev/disk/by-path/pci-0:1"}}
)

func clusterWith(t *testing.T, spec string) Cluster {
	t.Helper()
	cluster := KindCluster.New("rook", "ceph")
	if err := yaml.Unmarshal([]byte("spec: "+spec), &cluster.Object); err != nil {
		t.Fatal(err)
	}
	return Cluster{cluster}
}

func TestWhatRookSelects(t *testing.T) {
	for storage, want := range map[string]string{
		"null":                  "",
		"{useAllDevices: true}": "",
		"{useAllDevices: true, useAllNodes: true}":                                          "useAllDevices",
		"{useAllNodes: true, nodes: [{name: n1, devices: [{name: sdb}]}]}":                  "",
		"{useAllDevices: true, nodes: [{name: n1.example.com}]}":                            "useAllDevices",
		"{useAllDevices: true, nodes: [{name: n1, useAllDevices: false}]}":                  "",
		"{useAllDevices: true, nodes: [{name: n1, devices: [{name: sdc}]}]}":                "",
		"{useAllDevices: true, nodes: [{name: n1, deviceFilter: nvme}]}":                    "",
		"{deviceFilter: db, nodes: [{name: n1, useAllDevices: false}]}":                     `deviceFilter "db"`,
		"{deviceFilter: all, nodes: [{name: n1}]}":                                          `deviceFilter "all"`,
		"{deviceFilter: '(', nodes: [{name: n1}]}":                                          "",
		"{nodes: [{name: n1, devicePathFilter: by-path}]}":                                  `devicePathFilter "by-path"`,
		"{devices: [{name: /dev/sdb}], nodes: [{name: n1, deviceFilter: nvme}]}":            "the device /dev/sdb",
		"{nodes: [{name: n1, devices: [{name: sdb, fullpath: /dev/sdc}]}]}":                 "",
		"{nodes: [{name: n1, devices: [{name: x, fullpath: /dev/disk/by-id/wwn-1}]}]}":      "the device /dev/disk/by-id/wwn-1",
		"{nodes: [{name: n1, devices: [{name: sdc, config: {metadataDevice: /dev/sdb}}]}]}": "metadataDevice /dev/sdb",
	} {
		s, err := clusterWith(t, "{storage: "+storage+"}").Storage()
		if why, used := s.On(storageHost).Uses(&storageDisk); err != nil || why != want || used != (want != "") {
			t.Errorf("%s: %q, %t, %v; want %q", storage, why, used, err, want)
		}
	}
}

func TestEditsChangeNoOtherSelection(t *testing.T) {
	add := func(c Cluster) error { return c.AddDevices(storageHost, Device{Name: "sdb"}) }
	remove := func(c Cluster) error { return c.RemoveDevice(storageHost, &storageDisk) }
	const none = "devices: [{name: stowage-no-device}]"
	for _, test := range []struct {
		edit          func(Cluster) error
		before, after string
	}{
		{add, "null", "{nodes: [{name: n1, useAllDevices: false, devices: [{name: sdb}]}]}"},
		{add, "{nodes: [{name: n1, new: 1, devices: [{name: sdb, new: 2}]}]}", "{nodes: [{name: n1, new: 1, devices: [{name: sdb, new: 2}]}]}"},
		{add, "{devices: [{name: sdc}], nodes: [{name: n1}]}", "{devices: [{name: sdc}], nodes: [{name: n1, devices: [{name: sdc}, {name: sdb}]}]}"},
		{add, "{nodes: [{name: n1, " + none + "}]}", "{nodes: [{name: n1, devices: [{name: sdb}]}]}"},
		{remove, "{nodes: [{name: n1, devices: [{name: sdb}, {name: sdc}, {name: /dev/disk/by-id/wwn-1}]}]}", "{nodes: [{name: n1, devices: [{name: sdc}]}]}"},
		{remove, "{nodes: [{name: n1, devices: [{name: sdb}]}]}", "{nodes: [{name: n1}]}"},
		{remove, "{useAllDevices: true, nodes: [{name: n1, devices: [{name: sdb}]}]}", "{useAllDevices: true, nodes: [{name: n1, " + none + "}]}"},
		{remove, "{nodes: [{name: n1, deviceFilter: sd, devices: [{name: sdb}]}]}", "{nodes: [{name: n1, deviceFilter: sd, " + none + "}]}"},
		{remove, "{devices: [{name: sdb}], nodes: [{name: n1}]}", "{devices: [{name: sdb}], nodes: [{name: n1, " + none + "}]}"},
		{remove, "{useAllNodes: true, deviceFilter: nvme}", "{useAllNodes: true, deviceFilter: nvme}"},
	} {
		cluster := clusterWith(t, "{storage: "+test.before+"}")
		err := test.edit(cluster)
		if diff := cmp.Diff(clusterWith(t, "{storage: "+test.after+"}").Object, cluster.Object); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", test.before, err, diff)
		}
	}
	for _, edit := range []func(Cluster) error{add, remove} {
		if err := edit(clusterWith(t, "{storage: {useAllNodes: true, useAllDevices: true}}")); !errors.Is(err, ErrUseAllNodes) {
			t.Errorf("under useAllNodes: %v", err)
		}
		if _, ok := errors.AsType[*RuleError](edit(clusterWith(t, "{storage: {deviceFilter: sd, nodes: [{name: n1}]}}"))); !ok {
			t.Error("a filter was switched off")
		}
	}
}

func TestEditsOfManyHostsBuildOnEachOther(t *testing.T) {
	cluster := clusterWith(t, "{storage: {devices: [{name: "+NoDevice+"}, {name: sdc}], nodes: [{name: a}, {name: b}]}}")
	add := func(e *StorageEditor, host, device string) error {
		return e.AddDevices(Host{Name: host, Hostname: host}, Device{Name: device})
	}
	err := cluster.EditStorage(func(e *StorageEditor) error {
		return errors.Join(add(e, "a", "sdb"), add(e, "new", "sdb"), add(e, "b", "sdd"), add(e, "new", "sde"), add(e, "a", "sdb"))
	})
	want := clusterWith(t, "{storage: {devices: [{name: "+NoDevice+"}, {name: sdc}], nodes: [{name: a, devices: [{name: sdc}, {name: sdb}]}, "+
		"{name: b, devices: [{name: sdc}, {name: sdd}]}, {name: new, useAllDevices: false, devices: [{name: sdb}, {name: sde}]}]}}")
	if diff := cmp.Diff(want.Object, cluster.Object); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestAnExplicitListNamesThePartitionAndNotItsDisk(t *testing.T) {
	disk := storageDisk
	disk.OSDs = []v1alpha1.OSDVolume{{Role: v1alpha1.RoleData, Partition: "sdb2"}}
	cluster := clusterWith(t, "{storage: {deviceFilter: sd, nodes: [{name: n1}]}}")
	err := cluster.ListExplicitly([]HostDisks{{storageHost, []v1alpha1.Disk{disk}}, {Host: Host{Name: "unlisted"}}})
	want := clusterWith(t, "{storage: {useAllNodes: false, deviceFilter: sd, nodes: [{name: n1, devices: [{name: /dev/disk/by-id/wwn-1-part2}]}]}}")
	if diff := cmp.Diff(want.Object, cluster.Object); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestWhereRookPreparesNoDisk(t *testing.T) {
	const affinity = "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disks, operator: Exists}]}]}}}"
	const tainted = "spec: {taints: [{key: gpu, effect: PreferNoSchedule}]}"
	for _, test := range []struct{ spec, node, want string }{
		{"{}", "{}", ""},
		{"{}", "spec: {unschedulable: true}", "cordoned"},
		{"{storage: {scheduleAlways: true}}", "spec: {unschedulable: true}", ""},
		{"{}", "status: {conditions: [{type: Ready, status: Unknown}]}", "not ready"},
		{"{}", tainted, "gpu"},
		{"{placement: {all: {tolerations: [{operator: Exists}]}}}", tainted, ""},
		{"{placement: {osd: " + affinity + "}}", "{}", "affinity"},
		{"{placement: {all: " + affinity + "}}", "metadata: {labels: {disks: ''}}", ""},
	} {
		var node corev1.Node
		placement, err := clusterWith(t, test.spec).OSDPlacement()
		if err := errors.Join(err, yaml.Unmarshal([]byte(test.node), &node)); err != nil {
			t.Fatal(err)
		}
		if got := placement.Bars(&node); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s with %s: %q, want %q", test.spec, test.node, got, test.want)
		}
	}
}
