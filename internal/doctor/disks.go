package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/hardware"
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
	pool  string
	brick int
	// retired is a disk that a removal has taken, or that is held.
	retired bool
}

func (p *patient) name() DiskName {
	return DiskName{p.node.Name, p.disk.Path(), p.disk.ID, p.disk.Serial, p.disk.Slot}
}

func (p *patient) inUse() bool { return !p.retired && (len(p.osds) > 0 || p.pool != "") }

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
			p.retired = claim.Kind == v1alpha1.ClaimHeld || claim.Kind == v1alpha1.ClaimOSDRemoval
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
				p.pool, p.brick = pool.Name, index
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
	for _, p := range s.patients() {
		p.prescribe(p.diagnose(r))
	}
	var all, answered int
	for _, node := range s.reporting() {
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

func (p *patient) diagnose(r *Result) draft {
	severity, reason, trouble := Warning, "DiskWearing", strings.Join(p.health.Reasons, "; ")
	switch {
	case p.dead:
		severity, reason, trouble = Failure, "DiskUnreadable", "it cannot be read"
	case p.health.State == v1alpha1.DiskFail:
		severity, reason = Failure, "DiskFailing"
	}
	use := "it is no OSD or brick of this cluster"
	switch {
	case p.retired:
		severity, use = Note, "it has been taken out of use"
	case len(p.osds) > 0:
		use = "it holds osd." + strings.Join(p.osds, ", osd.")
	case p.pool != "":
		use = fmt.Sprintf("it holds brick %d of pool %s", p.brick, p.pool)
	case len(p.disk.OSDs) > 0:
		severity, use = Warning, "it has the label of an OSD that no CephCluster in sight is known to have"
	default:
		severity = Warning
	}
	return r.found(severity, reason, p.name().String(), "%s; %s", trouble, use)
}

func (p *patient) prescribe(finding draft) {
	const plan = "Replace it. This shows the plan; run it again without --dry-run:"
	switch {
	case !p.inUse() && !p.retired && len(p.disk.OSDs) > 0:
		finding.fix("Find out whose OSD that is before you pull it:", "stowage", "device", "ls", p.node.Name, "-o", "yaml")
	case !p.inUse():
		finding.fix("Move off whatever else is on it, and pull it. This lights its bay:", "stowage", "device", "light", "on", p.node.Name+":"+p.disk.StablePath())
	case len(p.osds) > 0 && !slices.ContainsFunc(p.disk.OSDs, func(osd v1alpha1.OSDVolume) bool { return osd.Role == v1alpha1.RoleData }):
		finding.fix("Make its OSDs again on a new DB disk, which you name with --with-db unless this one is dead. This shows the plan:",
			stowageIn(p.namespace, slices.Concat([]string{"osd", "replace"}, p.osds, []string{"--zap", "--dry-run"})...)...)
	case len(p.osds) > 0:
		finding.fix(plan, stowageIn(p.namespace, slices.Concat([]string{"osd", "replace"}, p.osds, []string{"--dry-run"})...)...)
	case p.spare() != "":
		finding.fix(plan, "stowage", "pool", "replace-brick", p.pool, strconv.Itoa(p.brick), "--device", p.node.Name+":"+p.spare(), "--dry-run")
	default:
		finding.fix(fmt.Sprintf("Put a blank disk in, and run `stowage pool replace-brick %s %d --device HOST:DEVICE`.", p.pool, p.brick))
	}
}

// spare is a sound, free disk of the same host that is large enough, if there is one.
func (p *patient) spare() string {
	for i := range p.node.Status.Disks {
		disk := &p.node.Status.Disks[i]
		if _, claimed := p.node.Claim(disk.ID); disk.Available() && !claimed && !disk.Health.Ailing() && disk.SizeBytes >= p.disk.SizeBytes {
			return disk.StablePath()
		}
	}
	return ""
}
