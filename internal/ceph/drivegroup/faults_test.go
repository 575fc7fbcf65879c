package drivegroup_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/drivegroup"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/test/faults"
)

// stage is a bed whose agents and Rook move by themselves.
type stage struct {
	*bed
	run *faults.Run
	// silent agents answer no look, so nothing reaches Rook.
	silent bool
	// formatted are the disks that have a file system, which only a fresh look finds.
	formatted []string
	given     []string
}

func newStage(r *faults.Run) *stage {
	s := &stage{bed: newBed(r.T, "{}"), run: r}
	r.Start(faults.Cast{
		Register: func(mgr manager.Manager, live client.Client) error {
			return (&drivegroup.Reconciler{Live: live, Now: r.Now}).Register(mgr)
		},
		Move: s.move, Release: func() { s.silent = false }, Always: s.handsOverOnlyBlankDisks, Outcome: s.outcome,
		MayChange: map[string][]string{
			"CephCluster": {"spec.storage.nodes"},
			"DriveGroup":  {"spec.unmanaged"},
			"StorageNode": {"spec.claims", "metadata.annotations." + v1alpha1.RefreshAnnotation},
		},
		Restored:  []string{"CephCluster", "Node", "StorageNode"},
		Reapplied: []string{"DriveGroup"},
		// The settings of Rook's operator are read again at the next resync.
		Unwatched: []string{"ConfigMap", "Pod"},
	})
	return s
}

func (s *stage) move() {
	for _, node := range s.nodes() {
		if token := node.Annotations[v1alpha1.RefreshAnnotation]; token != node.Status.RefreshToken && !s.silent {
			s.report(node.Name, func(n *v1alpha1.StorageNode) {
				n.Status.RefreshToken = token
				for i, disk := range n.Status.Disks {
					if slices.Contains(s.formatted, disk.ID) {
						n.Status.Disks[i].Unavailable = []string{"has an ext4 file system"}
					}
				}
			})
		}
	}
	if len(s.given) > 0 {
		s.prepare()
	}
}

func (s *stage) handsOverOnlyBlankDisks(write faults.Write) error {
	if write.Kind != "CephCluster" {
		return nil
	}
	listed, claims := s.listed(), s.claims()
	for _, id := range listed {
		if !slices.Contains(s.given, id) && (slices.Contains(s.formatted, id) || !slices.Contains(claims, id+":bulk")) {
			return fmt.Errorf("disk %s went to Rook; %v are formatted, and the claims are %v", id, s.formatted, claims)
		}
	}
	if slices.ContainsFunc(s.given, func(id string) bool { return !slices.Contains(listed, id) }) {
		return fmt.Errorf("Rook had %v, and is left with %v", s.given, listed)
	}
	s.given = listed
	return nil
}

func (s *stage) outcome() []string {
	lines := s.claims()
	for _, node := range s.nodes() {
		selection := s.storage().On(rook.Host{Name: node.Name})
		for _, device := range selection.Devices {
			lines = append(lines, fmt.Sprint(node.Name, " ", strings.TrimPrefix(device.ID(), byID), device.Config, selection.Encrypted()))
		}
	}
	var groups v1alpha1.DriveGroupList
	s.must(s.c.List(s.Context(), &groups))
	for _, g := range groups.Items {
		said, _ := reconcile.Read(g.Status.Conditions, g.Generation)
		lines = append(lines, fmt.Sprintf("%s %s %d/%d", g.ServiceID(), said.Reason, g.Status.RunningOSDs, g.Status.WantedOSDs))
	}
	slices.Sort(lines)
	return lines
}

func (s *stage) untilRunning(osds int32) {
	s.Helper()
	s.run.Until(fmt.Sprint(osds, " OSDs"), func() bool { return s.group("bulk").Status.RunningOSDs == osds })
}

func TestAGroupUnderFaults(t *testing.T) {
	faults.Sweep(t, server, func(r *faults.Run) {
		s := newStage(r)
		s.formatted, s.silent = []string{"a", "d"}, true
		s.addHost("n1", hdd("sda", "a"), hdd("sdb", "b"), hdd("sdc", "spare"), ssd("sdd", "fast"))
		s.addHost("n2", hdd("sdb", "c"))
		s.apply("service_id: bulk, data_devices: {rotational: 1, limit: 1}, db_devices: {rotational: 0}")
		r.Settle()
		s.silent = false
		s.untilRunning(2)

		s.must(claim.Change(r.Context(), s.c, "n1", func(n *v1alpha1.StorageNode) error {
			return claim.Take(n, v1alpha1.Claim{DiskID: "spare", Kind: v1alpha1.ClaimHeld, Name: "zap"})
		}))
		s.plug("n2", hdd("sdc", "d"))
		s.plug("n2", hdd("sdd", "e"))
		s.apply(spinning)
		s.untilRunning(3)
		r.Settle()

		r.Reapply(s.group("bulk"))
		s.untilRunning(3)
		s.silent = true
		s.addHost("n3", hdd("sdb", "f"))
		r.Until("a claim on the new host", func() bool { return len(s.node("n3").Spec.Claims) == 1 })
		s.must(s.c.Delete(r.Context(), s.group("bulk")))
		r.Settle()
		s.expect("listed", s.listed(), "b", "c", "e")
		s.expect("claims", s.claims(), "b:bulk", "c:bulk", "e:bulk", "fast:bulk", "spare:zap")
	})
}

func beginWithSilentAgents(r *faults.Run) client.Object {
	s := newStage(r)
	s.silent = true
	odd := func(disk v1alpha1.Disk) v1alpha1.Disk {
		disk.Model, disk.Vendor, disk.SizeBytes = "Odd", "Other", 2*disk.SizeBytes
		return disk
	}
	s.addHost("n1", hdd("sda", "a"), odd(hdd("sdb", "b")), ssd("sdc", "fast"), odd(ssd("sdd", "faster")))
	s.addHost("n2", hdd("sdb", "c"))
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"ceph-label/some":""}}}`))
	s.must(s.c.Patch(r.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n2"}}, label))
	return group(r, s.namespace, spinning)
}

func TestEveryEditOfAGroup(t *testing.T) {
	const db = "dbDevices: {rotational: false}"
	faults.Specs{
		Begin: beginWithSilentAgents,
		Fields: map[string]faults.Edit{
			"clusterNamespace":       {To: "clusterNamespace: other"},
			"serviceID":              {To: "serviceID: other"},
			"placement.hosts":        {To: "placement: {hostPattern: null, hosts: [n1]}"},
			"placement.label":        {To: "placement: {label: some}"},
			"placement.hostPattern":  {To: "placement: {hostPattern: '*2'}"},
			"placement.hostRegex":    {To: "placement: {hostPattern: null, hostRegex: '.1'}"},
			"dataDevices.paths":      {To: "dataDevices: {rotational: null, paths: [{path: /dev/sdb}]}"},
			"dataDevices.all":        {To: "dataDevices: {rotational: null, all: true}"},
			"dataDevices.model":      {To: "dataDevices: {model: Odd}"},
			"dataDevices.vendor":     {To: "dataDevices: {vendor: Other}"},
			"dataDevices.size":       {To: "dataDevices: {size: ':5T'}"},
			"dataDevices.rotational": {To: "dataDevices: {rotational: false}"},
			"dataDevices.limit":      {To: "dataDevices: {limit: 1}"},
			"dbDevices.rotational":   {To: db},
			"dbDevices.all":          {To: "dbDevices: {all: true}"},
			"dbDevices.paths":        {From: db, To: "dbDevices: {rotational: null, paths: [{path: /dev/sdd}]}"},
			"dbDevices.model":        {From: db, To: "dbDevices: {rotational: false, model: Odd}"},
			"dbDevices.vendor":       {From: db, To: "dbDevices: {rotational: false, vendor: Other}"},
			"dbDevices.size":         {From: db, To: "dbDevices: {rotational: false, size: ':300G'}"},
			"dbDevices.limit":        {From: db, To: "dbDevices: {rotational: false, limit: 1}"},
			"blockDBSize":            {From: db, To: "blockDBSize: 10G"},
			"filterLogic":            {From: "dataDevices: {model: Odd}", To: "filterLogic: OR"},
			"encrypted":              {To: "encrypted: true"},
			"osdsPerDevice":          {To: "osdsPerDevice: 2"},
			"crushDeviceClass":       {To: "crushDeviceClass: cold"},
			"unmanaged":              {To: "unmanaged: true"},
			"once":                   {To: "once: true"},
		},
		Bad: []string{
			"dataDevices: {size: huge}",
			"placement: {hostPattern: null, hostRegex: '('}",
			"placement: {hostPattern: null, hosts: [n1]}, dataDevices: {rotational: null, paths: [{path: /dev/sdz}]}",
		},
	}.Check(t, server)
}
