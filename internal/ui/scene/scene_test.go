package scene

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/overview"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/rookpods"
)

var commands = Commands{Program: []string{"stowage"}}

// healthy has hosts n0, n1 and so on, each with as many running OSDs, numbered through.
func healthy(hosts, osds int) *reading {
	r := &reading{report: overview.NewReport(), cluster: &rook.Cluster{Unstructured: rookpods.Cluster("rook", "ceph")}}
	for i := range hosts {
		node := v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		for id := i * osds; id < (i+1)*osds; id++ {
			rookpods.AddOSDDisk(&node, id, "bulk")
			r.daemons = append(r.daemons, daemon.FromPod(rookpods.Pod("rook", "osd", fmt.Sprint(id), node.Name, map[string]string{"ceph-osd-id": fmt.Sprint(id)})))
		}
		r.hosts, r.nodes = append(r.hosts, inventory.Host{Hostname: node.Name}), append(r.nodes, node)
	}
	return r
}

func draw(r *reading) *Scene {
	r.devices = nil
	for i := range r.nodes {
		r.devices = append(r.devices, inventory.HostDevices{Name: r.nodes[i].Name, Devices: inventory.FromStorageNode(&r.nodes[i])})
	}
	return compose(r, commands, time.Now())
}

// summary has a line for each entry: its level, title and commands.
func summary(entries []Entry) string {
	var lines []string
	for _, entry := range entries {
		line := fmt.Sprint(entry.Level, " ", entry.Title)
		for _, step := range entry.Steps {
			line += ": " + step.Command
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func stop(d *daemon.Daemon, status daemon.Status) { d.Status, d.Reason = status, "made up" }

func removing(r *reading, outcome reconcile.Outcome) {
	removal := &v1alpha1.OSDRemoval{Spec: v1alpha1.OSDRemovalSpec{Action: v1alpha1.ActionReplace}}
	removal.Status.OSD = &v1alpha1.OSDRecord{Node: "n0", Volumes: []v1alpha1.VolumeRecord{{Role: v1alpha1.RoleData, DiskID: r.nodes[0].Status.Disks[0].ID}}}
	outcome.Record(&removal.Status.Conditions, 0, time.Now())
	r.removals = append(r.removals, removal)
	stop(&r.daemons[0], daemon.Stopped)
}

// addDB gives n0 a disk with the DBs of its OSDs.
func addDB(r *reading) *v1alpha1.Disk {
	disk := rookpods.AddDisk(&r.nodes[0])
	disk.Unavailable = []string{"is used"}
	for id := range 2 {
		disk.OSDs = append(disk.OSDs, v1alpha1.OSDVolume{ID: new(int32(id)), UUID: rookpods.OSDUUID(id), Role: v1alpha1.RoleDB})
	}
	return disk
}

// addReplaced gives n0 the failing disk of an earlier osd.1.
func addReplaced(r *reading) *v1alpha1.Disk {
	disk := rookpods.AddDisk(&r.nodes[0])
	disk.Health, disk.Unavailable = &v1alpha1.DiskHealth{State: v1alpha1.DiskFail}, []string{"is used"}
	disk.OSDs = []v1alpha1.OSDVolume{{ID: new(int32(1)), UUID: "earlier", Role: v1alpha1.RoleData}}
	return disk
}

func TestEachTroubleIsToldOnceWithItsNextStep(t *testing.T) {
	failing := &v1alpha1.DiskHealth{State: v1alpha1.DiskFail}
	for name, c := range map[string]struct {
		harm func(*reading)
		want string
	}{
		"nothing": {func(*reading) {}, ""},
		"a crash on a good disk": {
			func(r *reading) { stop(&r.daemons[1], daemon.Error) },
			"4 sdb on n0: stowage ps --daemon-type osd --daemon-id 1 -o wide",
		},
		"a pulled disk under an OSD that runs on": {
			func(r *reading) {
				r.daemons[1].OSDSpecAffinity, r.nodes[0].Status.Disks = "bulk", r.nodes[0].Status.Disks[:1]
			},
			"4 osd.1 on n0: stowage osd replace 1 --dry-run",
		},
		"a crash on a failing disk": {
			func(r *reading) { stop(&r.daemons[1], daemon.Error); r.nodes[0].Status.Disks[1].Health = failing },
			"4 sdb on n0: stowage osd replace 1 --dry-run",
		},
		"a failing disk with the label of another host's OSD": {
			func(r *reading) {
				disk := &r.nodes[0].Status.Disks[1]
				disk.Health, disk.OSDs[0].ID = failing, new(int32(3))
			},
			"4 sdb on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-b",
		},
		"a failing disk that has been replaced, and is held": {
			func(r *reading) {
				r.nodes[0].Spec.Claims = append(r.nodes[0].Spec.Claims, v1alpha1.Claim{DiskID: addReplaced(r).ID, Kind: v1alpha1.ClaimHeld})
				r.nodes[0].Status.Disks[1].Health = failing
			},
			"4 sdb on n0: stowage osd replace 1 --dry-run\n4 sdc on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-c",
		},
		"a failing disk that has been replaced, and released": {
			func(r *reading) { addReplaced(r) },
			"4 sdc on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-c",
		},
		"a failing disk of another cluster": {
			func(r *reading) {
				r.cluster.Object["status"] = map[string]any{"ceph": map[string]any{"fsid": "ours"}}
				disk := &r.nodes[0].Status.Disks[1]
				disk.Health, disk.OSDs[0].ClusterFSID = failing, "theirs"
			},
			"4 sdb on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-b",
		},
		"a failing disk that is free": {
			func(r *reading) { rookpods.AddDisk(&r.nodes[0]).Health = failing },
			"4 sdc on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-c",
		},
		"a failing DB disk with no successor": {
			func(r *reading) { addDB(r).Health = failing },
			"4 sdc on n0: stowage device light on n0:/dev/disk/by-id/scsi-n0-c",
		},
		"a failing DB disk and a spare": {
			func(r *reading) { addDB(r).Health = failing; rookpods.AddDisk(&r.nodes[0]) },
			"4 sdc on n0: stowage osd replace 0 1 --with-db /dev/disk/by-id/scsi-n0-d --zap --dry-run",
		},
		"a dead DB disk": {
			func(r *reading) { addDB(r).Unavailable = []string{"cannot be read: input/output error"} },
			"4 sdc on n0: stowage osd replace 0 1 --zap --dry-run",
		},
		"a failing brick and a spare": {
			func(r *reading) {
				disk := rookpods.AddDisk(&r.nodes[0])
				disk.Health, disk.Unavailable = failing, []string{"holds xfs"}
				p := v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: "home"}}
				p.Spec.Type, p.Spec.Bricks = v1alpha1.PoolReplica2, []v1alpha1.Brick{{Node: "n0"}, {Node: "n1"}}
				p.Status.Bricks = []v1alpha1.BrickStatus{{State: v1alpha1.BrickUp, DiskID: disk.ID}, {State: v1alpha1.BrickUp}}
				r.pools = append(r.pools, p)
				rookpods.AddDisk(&r.nodes[0])
			},
			"4 sdc on n0: stowage pool replace-brick home 0 --device n0:/dev/disk/by-id/scsi-n0-d --dry-run",
		},
		"a crash beside a removal on the same disk": {
			func(r *reading) {
				disks := r.nodes[0].Status.Disks
				disks[0].OSDs, disks[1].OSDs = append(disks[0].OSDs, disks[1].OSDs...), nil
				removing(r, reconcile.Waiting(osd.ReasonDraining, "draining"))
				stop(&r.daemons[1], daemon.Error)
			},
			"4 sda on n0: stowage ps --daemon-type osd --daemon-id 1 -o wide\n2 Replace osd.0: stowage osd rm status --watch",
		},
		"an OSD whose disk has gone": {
			func(r *reading) {
				stop(&r.daemons[1], daemon.Error)
				r.nodes[0].Status.Disks = r.nodes[0].Status.Disks[:1]
			},
			"4 osd.1 on n0: stowage ps --daemon-type osd --daemon-id 1 -o wide",
		},
		"a daemon without a host": {
			func(r *reading) { stop(&r.daemons[1], daemon.Error); r.daemons[1].Hostname = "" },
			"4 osd.1: stowage ps --daemon-type osd --daemon-id 1 -o wide",
		},
		"a daemon on a Node that has gone": {
			func(r *reading) { stop(&r.daemons[1], daemon.Error); r.daemons[1].Hostname = "gone" },
			"4 osd.1: stowage ps --daemon-type osd --daemon-id 1 -o wide",
		},
		"a host offline": {
			func(r *reading) {
				r.hosts[0].Status = inventory.Offline
				stop(&r.daemons[0], daemon.Unknown)
				stop(&r.daemons[1], daemon.Unknown)
			},
			"4 n0: stowage ps n0",
		},
		"a host in maintenance": {func(r *reading) { r.hosts[0].Status = inventory.Maintenance; stop(&r.daemons[0], daemon.Stopped) }, ""},
		"a disk to pull": {
			func(r *reading) {
				r.nodes[0].Status.Disks[0].Health = failing
				removing(r, reconcile.Waiting(osd.ReasonSwapDisk, "pull it"))
			},
			"3 Replace osd.0: stowage osd rm status --watch",
		},
		"a stalled removal": {
			func(r *reading) { removing(r, reconcile.Stalled(osd.ReasonNoRoom, "no room")) },
			"3 Replace osd.0: stowage osd rm status --watch: stowage osd rm stop 0 --dry-run",
		},
	} {
		r := healthy(2, 2)
		c.harm(r)
		scene := draw(r)
		if got := summary(slices.Concat(scene.Attention.Worst, scene.Operations.Worst)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestFind(t *testing.T) {
	r := healthy(30, 4)
	stop(&r.daemons[21*4], daemon.Error)
	scene := draw(r)
	for query, want := range map[Query]string{
		{}:                                   "n21 n0 n1 n2 n3 n4 n5 n6 n7 n8 n9 n10",
		{Page: 99}:                           "n24 n25 n26 n27 n28 n29",
		{Filter: "trouble"}:                  "n21",
		{Filter: "free"}:                     "",
		{Search: "n2"}:                       "n2",
		{Search: "OSD.11"}:                   "n2[disk /dev/sdd]",
		{Search: "n7:/dev/sdb"}:              "n7[disk /dev/sdb]",
		{Search: "si-n13-c"}:                 "n13[disk /dev/sdc]",
		{Search: "osd.1 osd.2"}:              "",
		{Search: "sda", Filter: "trouble"}:   "n21[disk /dev/sda]",
		{Search: "nothing (.*", Page: -1000}: "",
	} {
		var got []string
		for _, host := range scene.Find(query).Hosts {
			got = append(got, strings.TrimSuffix(fmt.Sprint(host.Name, host.Matches), "[]"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%+v finds %q, want %q", query, got, want)
		}
	}
}

func TestNoCommandCanSteerATerminal(t *testing.T) {
	for _, arg := range []string{"a\nb", "\x1b[201~", "\u202e"} {
		if steps := commands.step("", arg); steps != nil {
			t.Errorf("%q is offered for a terminal", steps)
		}
	}
}

// refusing answers every list but that of the Nodes with an error.
type refusing struct {
	client.Reader
	err error
}

func (r refusing) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if nodes, ok := list.(*corev1.NodeList); ok {
		nodes.Items = []corev1.Node{*rookpods.Node("n0")}
		return nil
	}
	return r.err
}

func TestOnlyALostServerFailsAReading(t *testing.T) {
	for _, err := range []error{&url.Error{Err: errors.New("refused")}, apierrors.NewUnauthorized(""), apierrors.NewServiceUnavailable("")} {
		if _, got := (Source{Client: refusing{err: err}}).Read(t.Context()); !errors.Is(got, err) {
			t.Errorf("%v gives %v", err, got)
		}
	}
	scene, err := Source{Client: refusing{err: apierrors.NewInternalError(errors.New("a webhook is down"))}}.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if gaps := summary(scene.Gaps); len(scene.hosts) != 1 || !strings.Contains(gaps, "Cannot show pools") || strings.Contains(gaps, "not installed") {
		t.Errorf("%d hosts, and the gaps:\n%s", len(scene.hosts), gaps)
	}
}

func Benchmark500Hosts(b *testing.B) {
	r := healthy(500, 24)
	scene := draw(r)
	b.Run("compose", func(b *testing.B) {
		for b.Loop() {
			compose(r, commands, time.Now())
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			scene.Find(Query{Search: "si-n433-h"})
		}
	})
}
