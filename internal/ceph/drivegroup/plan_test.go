package drivegroup_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

const byID = "/dev/disk/by-id/"

type fataler interface{ Fatal(...any) }

func hdd(name, id string) v1alpha1.Disk {
	return v1alpha1.Disk{Name: name, ID: id, Links: []string{byID + id}, SizeBytes: 4 << 40, Rotational: true}
}

func ssd(name, id string) v1alpha1.Disk {
	return v1alpha1.Disk{Name: name, ID: id, Links: []string{byID + id}, SizeBytes: 200 << 30}
}

func withOSD(disk v1alpha1.Disk, uuid string) v1alpha1.Disk {
	disk.OSDs, disk.Unavailable = []v1alpha1.OSDVolume{{UUID: uuid, Role: v1alpha1.RoleData}}, []string{"holds an OSD"}
	return disk
}

// parse reads the fields of an OSD spec, which is for every host unless they have a placement.
func parse(t fataler, fields string) spec.Service {
	if !strings.Contains(fields, "placement") {
		fields += ", host_pattern: '*'"
	}
	data, err := yaml.YAMLToJSON([]byte("{service_type: osd, " + fields + "}"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := spec.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func group(t fataler, namespace, fields string) *v1alpha1.DriveGroup {
	g, err := drivegroup.FromService(parse(t, fields), namespace)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func host(name string, disks ...v1alpha1.Disk) drivegroup.Host {
	return drivegroup.Host{Host: rook.Host{Name: name, Hostname: name}, Node: &v1alpha1.StorageNode{Status: v1alpha1.StorageNodeStatus{Disks: disks}}}
}

func selection(t fataler, storage string) rook.Selection {
	var s rook.Storage
	if err := yaml.Unmarshal([]byte(storage), &s); err != nil {
		t.Fatal(err)
	}
	return s.On(rook.Host{Name: "n1"})
}

func TestWhyDisksAreTakenOrLeft(t *testing.T) {
	type world = drivegroup.World
	own := func(id string, role v1alpha1.DiskRole) v1alpha1.Claim {
		return v1alpha1.Claim{DiskID: id, Kind: v1alpha1.ClaimDriveGroup, Name: "default", Role: role}
	}
	claims := func(c ...v1alpha1.Claim) func(*world) { return func(w *world) { w.Hosts[0].Node.Spec.Claims = c } }
	const (
		all    = "data_devices: {rotational: 1}"
		withDB = all + ", db_devices: {rotational: 0}"
		named  = "placement: {hosts: [n1]}, data_devices: {paths: [/dev/sdb, /dev/sdc]}"
	)
	// Each case starts from a host with the spinning disks sdb (a) and sdc (b), and the fast sdd (f).
	for name, test := range map[string]struct {
		spec, storage string
		edit          func(*world)
		takes, says   string
	}{
		"a filter":          {spec: all, takes: "a b", says: "data: not rotational"},
		"held":              {spec: all, edit: claims(v1alpha1.Claim{DiskID: "a", Kind: v1alpha1.ClaimHeld, Name: "x"}), takes: "b", says: "held after x"},
		"being removed":     {spec: all, edit: claims(v1alpha1.Claim{DiskID: "a", Kind: v1alpha1.ClaimOSDRemoval, Name: "default"}), takes: "b", says: "claimed by OSDRemoval"},
		"awaiting a disk":   {spec: all, edit: func(w *world) { w.Hosts[0].Node.Spec.AwaitingDisk = []string{"osd-3"} }, says: "osd-3 awaits its disk"},
		"barred":            {spec: all, edit: func(w *world) { w.Hosts[0].Barred = "cordoned" }, says: "cordoned"},
		"no identity":       {spec: all, edit: func(w *world) { w.Hosts[0].Node.Status.Disks[0].ID = "" }, takes: "b", says: "no WWN"},
		"seen on two hosts": {spec: all, edit: func(w *world) { w.Hosts = append(w.Hosts, host("n2", hdd("sdx", "a"))) }, takes: "b", says: "on n1 and n2"},
		"held on its last host": {spec: all, takes: "b", says: "claim on n2", edit: func(w *world) {
			w.Hosts = append(w.Hosts, host("n2"))
			w.Hosts[1].Node.Spec.Claims = []v1alpha1.Claim{{DiskID: "a", Kind: v1alpha1.ClaimHeld}}
		}},
		"another cluster's": {spec: all, takes: "b", says: "another CephCluster", edit: func(w *world) {
			w.Hosts[0].Foreign = []rook.Selection{selection(t, "{useAllNodes: true, deviceFilter: sdb}")}
		}},
		"listed by hand":            {spec: all, storage: "nodes: [{name: n1, devices: [{name: sdb}]}]", takes: "b", says: "already selects it"},
		"a filter of Rook's":        {spec: all, storage: "{deviceFilter: sdd, nodes: [{name: n1}]}", says: "would switch off"},
		"a pulled disk counts":      {spec: "data_devices: {all: true, limit: 2}", storage: "nodes: [{name: n1, devices: [{name: /dev/disk/by-id/gone}]}]", edit: claims(own("gone", "")), takes: "a", says: "limit of 2"},
		"unless Rook never had it":  {spec: "data_devices: {all: true, limit: 2}", edit: claims(own("gone", "")), takes: "a b"},
		"a claimed disk goes first": {spec: "data_devices: {all: true, limit: 1}", edit: claims(own("b", v1alpha1.RoleData)), takes: "b"},
		"a pulled disk counts when a blank one has its name": {
			spec: "data_devices: {all: true, limit: 1}", storage: "nodes: [{name: n1, devices: [{name: sdb}]}]", says: "limit of 1", edit: claims(own("gone", "")),
		},
		"a pulled disk counts when another has its name": {
			spec: "data_devices: {all: true, limit: 1}", storage: "nodes: [{name: n1, devices: [{name: sdb}]}]", says: "limit of 1",
			edit: func(w *world) {
				claims(own("gone", ""))(w)
				w.Hosts[0].Node.Status.Disks[0].Unavailable = []string{"has a signature: swap"}
			},
		},

		"encrypted beside plain": {spec: all + ", encrypted: true", storage: "nodes: [{name: n1, devices: [{name: sdz}]}]", says: "has plain ones"},
		"plain under encryption": {spec: all, storage: "config: {encryptedDevice: 'true'}", says: "set encrypted: true"},
		"an inherited DB disk":   {spec: all, storage: "config: {metadataDevice: sdd}", says: "DBs on sdd"},
		"an inherited count":     {spec: all, storage: "config: {osdsPerDevice: '4'}", says: "cannot lower"},

		"a shared DB":     {spec: withDB, takes: "a b f", says: "with its DB on /dev/sdd"},
		"a full DB":       {spec: withDB + ", block_db_size: 100G", takes: "a f", says: "has room"},
		"no DB matches":   {spec: all + ", db_devices: {model: none}", takes: "a b", says: "keep their DBs"},
		"a DB not needed": {spec: "data_devices: {model: none}, db_devices: {rotational: 0}", says: "no new data disk needs it"},
		"a DB by path":    {spec: "data_devices: {all: true}, db_devices: {paths: [/dev/sdd]}", takes: "a b f", says: "named in db_devices"},
		"a DB divided already": {
			spec: withDB, storage: "nodes: [{name: n1, devices: [{name: sdb, config: {metadataDevice: sdd}}]}]",
			edit: claims(own("a", v1alpha1.RoleData), own("f", v1alpha1.RoleDB)), says: "has room",
		},
		"a DB with room": {
			spec: withDB + ", block_db_size: 64G", storage: "nodes: [{name: n1, devices: [{name: sdb, config: {metadataDevice: sdd, databaseSizeMB: '65536'}}]}]",
			edit: claims(own("a", v1alpha1.RoleData), own("f", v1alpha1.RoleDB)), takes: "b", says: "with its DB on /dev/sdd",
		},

		"paths":               {spec: named, takes: "a b", says: "not among the paths"},
		"a path in use":       {spec: named, edit: func(w *world) { w.Hosts[0].Node.Status.Disks[1].Unavailable = []string{"mounted"} }, says: "/dev/sdc cannot be taken: unavailable: mounted"},
		"a path to nothing":   {spec: "placement: {hosts: [n1]}, data_devices: {paths: [/dev/sdb, /dev/sdz]}", says: "no whole disk is named /dev/sdz"},
		"one disk, two roles": {spec: "data_devices: {paths: [/dev/sdb]}, db_devices: {paths: [/dev/disk/by-id/a]}", says: "one role"},
		"a kernel name that moved": {spec: named, says: "another disk had this kernel name", edit: func(w *world) {
			w.Groups[0].Generation = 3
			w.Groups[0].Status.Hosts = []v1alpha1.DriveGroupHost{{Name: "n1", PathsFilled: 3}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := world{Groups: []v1alpha1.DriveGroup{*group(t, "", test.spec)}, Hosts: []drivegroup.Host{host("n1", hdd("sdb", "a"), hdd("sdc", "b"), ssd("sdd", "f"))}}
			if w.Hosts[0].Selection = selection(t, test.storage); test.edit != nil {
				test.edit(&w)
			}
			var takes, says []string
			for _, h := range drivegroup.NewPlan(w).Groups[0].Hosts {
				says = append(says, h.Warnings...)
				for _, d := range h.Disks {
					if says = append(says, d.Reason); d.State == drivegroup.New {
						takes = append(takes, d.Disk.ID)
					}
				}
			}
			if got := strings.Join(says, "\n"); strings.Join(takes, " ") != test.takes || !strings.Contains(got, test.says) {
				t.Errorf("takes %q and says:\n%s\nwant %q and %q", takes, got, test.takes, test.says)
			}
		})
	}
}

func TestWhatRookCannotHonourIsNamed(t *testing.T) {
	for fields, name := range map[string]string{
		"wal_devices: {rotational: 0}":                      "wal_devices",
		"journal_devices: {rotational: 0}":                  "FileStore",
		"data_directories: [/srv]":                          "FileStore",
		"tpm2: true":                                        "tpm2",
		"db_slots: 4":                                       "db_slots",
		"method: lvm":                                       "method",
		"extra_container_args: [-x]":                        "extra_container_args",
		"block_db_size: 4G":                                 "needs db_devices",
		"db_devices: {actuators: 2}":                        "actuators",
		"placement: {label: osd, count: 2}":                 "placement.count",
		"placement: {hosts: [n1=a]}":                        "placement.hosts",
		"db_devices: {rotational: 0}, block_db_size: 512M":  "under 1G",
		"db_devices: {rotational: 0}, block_db_size: large": "not a size",
	} {
		_, err := drivegroup.FromService(parse(t, "data_devices: {all: true}, "+fields), "x")
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want a refusal that names %s", fields, err, name)
		}
	}
}

func BenchmarkPlan12000Disks(b *testing.B) {
	w := drivegroup.World{Groups: []v1alpha1.DriveGroup{*group(b, "", "data_devices: {size: '2T:'}, db_devices: {rotational: 0}")}}
	for h := range 500 {
		var disks []v1alpha1.Disk
		for d := range 24 {
			kind := hdd
			if d < 4 {
				kind = ssd
			}
			disks = append(disks, kind(fmt.Sprintf("sd%c", 'a'+d), fmt.Sprint(h, "-", d)))
		}
		w.Hosts = append(w.Hosts, host(fmt.Sprint("n", h), disks...))
	}
	for b.Loop() {
		drivegroup.NewPlan(w)
	}
}
