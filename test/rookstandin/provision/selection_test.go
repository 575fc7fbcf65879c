package provision

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

var blankDisks = []disk{{name: "sda", kind: "hdd", links: []string{"/dev/disk/by-id/wwn-1"}}, {name: "sdb", kind: "ssd"}}

func TestSelection(t *testing.T) {
	all := Selection{UseAllDevices: new(true)}
	for name, c := range map[string]struct {
		cluster, node Selection
		want          []string
	}{
		"nothing":                        {},
		"a node without devices":         {cluster: all, want: []string{"sda hdd", "sdb ssd"}},
		"a node that opts out":           {cluster: all, node: Selection{UseAllDevices: new(false)}},
		"opting out of all, not filters": {cluster: Selection{DeviceFilter: "b$"}, node: Selection{UseAllDevices: new(false)}, want: []string{"sdb ssd"}},
		"a device switches a filter off": {node: Selection{DeviceFilter: "sd", Devices: []Device{{Name: "sdb"}}}, want: []string{"sdb ssd"}},
		"fullpath wins":                  {node: Selection{Devices: []Device{{Name: "sdb", FullPath: "/dev/disk/by-id/wwn-1"}}}, want: []string{"sda hdd"}},
		"a path filter sees links":       {node: Selection{DevicePathFilter: "wwn"}, want: []string{"sda hdd"}},
		"the nearest class wins": {
			cluster: Selection{Config: map[string]string{"deviceClass": "slow"}},
			node:    Selection{Devices: []Device{{Name: "sda"}, {Name: "/dev/sdb", Config: map[string]string{"deviceClass": "fast"}}}},
			want:    []string{"sda slow", "sdb fast"},
		},
		"encryption on a device is ignored": {
			node: Selection{Devices: []Device{{Name: "sda", Config: map[string]string{"encryptedDevice": "true"}}}},
			want: []string{"sda hdd"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			chosen, err := choose(c.node.Inherit(c.cluster), blankDisks)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, osd := range chosen {
				got = append(got, osd.disk.name+" "+osd.class)
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhatNeedsLVMFails(t *testing.T) {
	for key, value := range map[string]string{"encryptedDevice": "true", "metadataDevice": "sdc", "osdsPerDevice": "2"} {
		if _, err := choose(Selection{DeviceFilter: "sda", Config: map[string]string{key: value}}, blankDisks); !errors.Is(err, errNeedsLVM) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestDestroyedIDsPreferTheirClass(t *testing.T) {
	tree := []cephcli.TreeNode{
		{ID: -2, Name: "n1", Children: []int{0, 1, 2}},
		{ID: 0, Class: "nvme", Status: "destroyed"},
		{ID: 1, Class: "hdd", Status: "destroyed"},
		{ID: 2, Class: "ssd", Status: "down"},
		{ID: 3, Class: "ssd", Status: "destroyed"},
	}
	wanted := []newOSD{{class: "hdd"}, {class: "ssd"}, {class: "ssd"}}
	pair(wanted, destroyedOn("n1", tree))
	if diff := cmp.Diff([]string{"1", "0", ""}, []string{wanted[0].id, wanted[1].id, wanted[2].id}); diff != "" {
		t.Error(diff)
	}
}
