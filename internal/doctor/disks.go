package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/remedy"
)

// DiskName is enough to find a disk in a rack.
type DiskName struct {
	Host   string `json:"host"`
	Path   string `json:"path"`
	ID     string `json:"device_id,omitempty"`
	Serial string `json:"serial,omitempty"`
	Slot   string `json:"slot,omitempty"`
}

func (n DiskName) String() string {
	text := n.Host + ":" + n.Path
	if n.Serial != "" {
		text += ", serial " + n.Serial
	}
	if n.Slot != "" {
		text += ", slot " + n.Slot
	}
	return text
}

// patient is a disk that ails, and what lives on it.
type patient struct {
	node   *v1alpha1.StorageNode
	disk   *v1alpha1.Disk
	health v1alpha1.DiskHealth
	dead   bool
	// osds are those of the CephCluster in namespace.
	namespace string
	osds      []string
	// pool and brick name the brick on it.
	pool  *v1alpha1.StoragePool
	brick int
	// retired is a disk that a removal has taken, or that is held.
	retired bool
}

func (p *patient) name() DiskName {
	return DiskName{p.node.Name, p.disk.Path(), p.disk.ID, p.disk.Serial, p.disk.Slot}
}

func (p *patient) inUse() bool { return !p.retired && (len(p.osds) > 0 || p.pool != nil) }

func (p *patient) urgency() []int64 {
	rank := func(yes bool) int64 {
		if yes {
			return 1
		}
		return 0
	}
	wear := cmp.Or(p.health.WearPercent, new(int32))
	return []int64{rank(p.inUse()), rank(p.dead), rank(p.health.State == v1alpha1.DiskFail), p.health.MediaErrors, int64(*wear)}
}

// patients has the most urgent first.
func (s *State) patients() (patients []*patient) {
	if s.Settings == nil {
		return nil // what an agent left behind is of any age
	}
	for _, node := range s.reporting() {
		for i := range node.Status.Disks {
			disk := &node.Status.Disks[i]
			p := &patient{node: node, disk: disk, health: *cmp.Or(disk.Health, &v1alpha1.DiskHealth{}), dead: hardware.Unreadable(*disk)}
			if !p.dead && !disk.Health.Ailing() {
				continue
			}
			claim, _ := node.Claim(disk.ID)
			p.retired = remedy.Retired(claim.Kind)
			s.findOSDs(p)
			s.findBrick(p)
			// An empty card reader cannot be read either.
			if p.inUse() || disk.Health.Ailing() {
				patients = append(patients, p)
			}
		}
	}
	slices.SortStableFunc(patients, func(a, b *patient) int { return slices.Compare(b.urgency(), a.urgency()) })
	return patients
}

// findOSDs goes by the cluster's fsid, since a disk from another cluster has the same numbers.
func (s *State) findOSDs(p *patient) {
	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		for _, osd := range p.disk.OSDs {
			if osd.ID != nil && (osd.ClusterFSID == cluster.FSID() || osd.ClusterFSID == "" && len(s.Clusters.Items) == 1) {
				p.namespace, p.osds = cluster.GetNamespace(), append(p.osds, strconv.Itoa(int(*osd.ID)))
			}
		}
		if p.osds = distinct(p.osds); len(p.osds) > 0 {
			return
		}
	}
}

func (s *State) findBrick(p *patient) {
	for i := range s.Pools.Items {
		pool := &s.Pools.Items[i]
		for index, brick := range pool.Status.Bricks {
			if brick.Node == p.node.Name && brick.DiskID != "" && brick.DiskID == p.disk.ID && brick.State != v1alpha1.BrickRemoved {
				p.pool, p.brick = pool, index
			}
		}
	}
}

func replaceNext(s *State) *DiskName {
	if patients := s.patients(); len(patients) > 0 && patients[0].inUse() {
		return new(patients[0].name())
	}
	return nil
}

func checkDisks(s *State, r *Result) {
	if s.withoutAgents(r) {
		return
	}
	r.blind(s.Clusters.Err, s.Pools.Err)
	hosts := sync.OnceValue(s.devices)
	for _, p := range s.patients() {
		p.prescribe(p.diagnose(r), p.among(hosts()))
	}
	var all, answered int
	for _, node := range s.reporting() {
		checkMissingDisks(r, node)
		var silent, reasons []string
		for i := range node.Status.Disks {
			all++
			if disk := &node.Status.Disks[i]; disk.Health != nil && disk.Health.State == v1alpha1.DiskUnknown {
				silent, reasons = append(silent, disk.Path()), append(reasons, disk.Health.Reasons...)
			} else if disk.Health != nil {
				answered++
			}
		}
		if len(silent) > 0 {
			r.found(Note, "HealthUnknown", node.Name, "the health of %s is unknown: %s", inventory.Some(silent), inventory.Some(distinct(reasons))).
				fix("Behind a RAID controller, use the controller's own tool. Otherwise have the agent ask again:", "stowage", "device", "ls", node.Name, "--refresh", "--wide")
		}
	}
	if !r.skipIf(answered == 0 && len(r.Findings) == 0, "no disk reports its health, and none in use is unreadable") {
		r.Detail = fmt.Sprintf("%d of %d disks report their health", answered, all)
	}
}

// checkMissingDisks is for drive groups, since an idle OSD does not notice the loss of its disk. A brick does, and its pool says so.
func checkMissingDisks(r *Result, node *v1alpha1.StorageNode) {
	for _, held := range claim.Missing(node, v1alpha1.ClaimDriveGroup) {
		r.found(Failure, "DiskMissing", node.Name+":"+held.DiskID, "it is %s, and is gone", claim.Describe(held)).
			fix(fmt.Sprintf("Put it back, or run `stowage osd replace ID` for its OSD. That is the one in this list which `stowage device ls %s` lacks:", node.Name),
				"stowage", "ps", node.Name, "--daemon-type", "osd")
	}
}
