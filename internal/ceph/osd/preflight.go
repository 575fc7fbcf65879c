package osd

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/client"
)

// Plan is what removing one OSD would do.
type Plan struct {
	Spec v1alpha1.OSDRemovalSpec `json:"spec"`
	OSD  v1alpha1.OSDRecord      `json:"osd"`
	Up   bool                    `json:"up"`
	// Destroyed is true if the removal is past the point of no return.
	Destroyed bool `json:"destroyed"`
	// Chosen is the new OSD, once its disk has been found.
	Chosen *v1alpha1.Replacement `json:"chosen,omitempty"`
	// BytesToMove is an estimate for an OSD that is down.
	BytesToMove int64 `json:"bytes_to_move"`
	// Fullest is the fullest OSD that gets some of them, afterwards.
	Fullest       *Fill   `json:"fullest,omitempty"`
	NearFullRatio float64 `json:"nearfull_ratio"`
	// Erases lists the volumes that will be wiped or written over.
	Erases   []v1alpha1.VolumeRecord `json:"erases,omitempty"`
	Warnings []string                `json:"warnings,omitempty"`
	// Refusal is why the removal may not start, and the way out.
	Refusal *Refusal `json:"refusal,omitempty"`
}

func (p *Plan) intent() intent { return intent{&p.Spec, &p.OSD} }

// NewDisk says where a replacement will go.
func (p *Plan) NewDisk() string {
	const appears = "the blank disk that appears on the host"
	want := p.intent()
	chosen := cmp.Or(p.Chosen, &v1alpha1.Replacement{})
	text := cmp.Or(p.Spec.With, chosen.DataDiskID, appears)
	if want.reusesData() {
		text = "the same data disk, wiped"
	}
	if _, newDB := want.oldDB(); newDB {
		text += "; for the DB, " + cmp.Or(p.Spec.WithDB, chosen.DBDiskID, appears)
	}
	return text
}

// Refusal is a failed check.
type Refusal struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func refuse(reason, format string, args ...any) *Refusal {
	return &Refusal{reason, fmt.Sprintf(format, args...)}
}

// Preflight plans some removals together with those that are under way.
func Preflight(s *Snapshot, specs ...v1alpha1.OSDRemovalSpec) []Plan {
	leaving, asked := map[int32]bool{}, map[int32]bool{}
	for _, removal := range s.Removals {
		id := removal.Spec.OSDID
		if osd, _ := s.Map.OSD(id); !removal.Finished() && !removal.Spec.Stop && (osd.UUID == removal.Spec.OSDUUID || osd.Destroyed()) {
			asked[id] = true
			if removal.Started() {
				leaving[id] = true
			}
		}
	}
	for _, spec := range specs {
		leaving[spec.OSDID], asked[spec.OSDID] = true, true
	}
	model := newDrainModel(s, leaving)
	fills := model.fills()
	plans := make([]Plan, len(specs))
	for i, spec := range specs {
		plan := &plans[i]
		plan.Spec, plan.NearFullRatio = spec, s.Map.NearFullRatio
		if plan.Refusal = checkIdentity(s, spec); plan.Refusal != nil {
			continue
		}
		if fill, ok := fills[spec.OSDID]; ok {
			plan.Fullest = &fill
		}
		model.complete(plan, asked)
	}
	for i := range plans {
		plans[i].Refusal = cmp.Or(plans[i].Refusal, checkRivals(&plans[i], plans))
	}
	return plans
}

func (m drainModel) complete(plan *Plan, asked map[int32]bool) {
	id := plan.Spec.OSDID
	plan.OSD, plan.Up = m.record(id, plan.Spec.OSDUUID), m.state[id].Up == 1
	for _, bytes := range m.shares(id) {
		plan.BytesToMove += int64(bytes)
	}
	want := plan.intent()
	plan.Erases, plan.Warnings = want.erases(), m.warnings(want)
	plan.Refusal = cmp.Or(m.checkRook(want), checkLayout(plan, m.Subjects[id], asked), checkNewDisks(plan, m.Subjects[id].Disks, m.Removals), m.checkDrain(plan))
}

func checkIdentity(s *Snapshot, spec v1alpha1.OSDRemovalSpec) *Refusal {
	switch uuid, exists := s.UUID(spec.OSDID); {
	case !exists:
		return refuse(ReasonIdentityMismatch, "there is no osd.%d; `stowage ps --daemon-type osd` lists those there are", spec.OSDID)
	case uuid != spec.OSDUUID:
		return refuse(ReasonIdentityMismatch, "%s", anotherOSD(spec, uuid))
	}
	return nil
}

func anotherOSD(spec v1alpha1.OSDRemovalSpec, uuid string) string {
	return fmt.Sprintf("osd.%d is now another OSD (uuid %s, not %s) and is left alone; delete OSDRemoval %s",
		spec.OSDID, uuid, spec.OSDUUID, v1alpha1.OSDRemovalName(spec.OSDID, spec.OSDUUID))
}

func (m drainModel) checkRook(want intent) *Refusal {
	id := want.spec.OSDID
	subject := m.Subjects[id]
	if rookOwns(subject.Deployment, v1alpha1.OSDRemovalName(id, want.spec.OSDUUID)) {
		return refuse(ReasonOwnedByRook, "%s", rookOwnsMessage(id))
	}
	if on, _, _ := unstructured.NestedBool(m.Cluster.Object, "spec", "removeOSDsIfOutAndSafeToRemove"); on {
		return refuse(ReasonRookSetting, "Rook would delete the Deployment of osd.%d in mid-removal; set spec.removeOSDsIfOutAndSafeToRemove to false in %s", id, m.Cluster)
	}
	if nodeReady(subject.Node) && !onPVC(subject.Deployment) && (subject.Disks == nil || subject.Disks.Status.ObservedAt == nil) {
		return refuse(ReasonNoInventory, "the agent on %s has not reported its disks, so those of osd.%d are unknown; see `stowage status`", subject.NodeName, id)
	}
	return nil
}

func (m drainModel) checkDrain(plan *Plan) *Refusal {
	id := plan.Spec.OSDID
	if osd, exists := m.state[id]; !exists || osd.Destroyed() {
		return nil
	}
	if plan.Spec.Force {
		for _, pool := range m.poolsOn(id) {
			if plan.Up && m.weighted(id) && pool.Size <= pool.MinSize {
				return refuse(ReasonCannotDrain, "pool %s has size %d and min_size %d, so it cannot spare the copies on osd.%d; leave out --force to drain it", pool.Name, pool.Size, pool.MinSize, id)
			}
		}
		return nil
	}
	const wayOut = "add or bring back an OSD first, or pass --force to go on with fewer copies until there is one"
	if problem, bad := m.unplaceable(id); bad {
		return refuse(ReasonCannotDrain, "the drain of osd.%d could never end: %s; %s", id, problem, wayOut)
	}
	if fill := plan.Fullest; fill != nil && fill.Ratio >= plan.NearFullRatio {
		return refuse(ReasonNoRoom, "the drain of osd.%d would fill osd.%d to %.0f%%, and the near-full ratio is %.0f%%; %s", id, fill.OSD, 100*fill.Ratio, 100*plan.NearFullRatio, wayOut)
	}
	return nil
}

func (m drainModel) warnings(want intent) []string {
	id := want.spec.OSDID
	var warnings []string
	if want.spec.Force {
		if pools := m.poolsOn(id); len(pools) > 0 {
			weakest := slices.MinFunc(pools, func(a, b client.Pool) int { return (a.Size - a.MinSize) - (b.Size - b.MinSize) })
			warnings = append(warnings, fmt.Sprintf("osd.%d is not drained, so redundancy is reduced until Ceph has somewhere to recover to: pool %s will have %d of its %d copies (min_size %d)",
				id, weakest.Name, weakest.Size-1, weakest.Size, weakest.MinSize))
		}
	} else if flag := pausingFlag(m.Map); flag != "" {
		warnings = append(warnings, fmt.Sprintf("the flag %s is set, and the drain will wait for `ceph osd unset %[1]s`", flag))
	}
	if subject := m.Subjects[id]; want.osd.Node != "" && !nodeReady(subject.Node) {
		warnings = append(warnings, fmt.Sprintf("host %s is not ready, so nothing can be closed, wiped or lit there", want.osd.Node))
	}
	if !want.spec.Zap && !want.replacing() && slices.ContainsFunc(want.osd.Volumes, func(v v1alpha1.VolumeRecord) bool { return !v.Dead }) {
		warnings = append(warnings, fmt.Sprintf("without --zap its disks keep their data, and the id %d stays reserved until they are pulled or wiped", id))
	}
	if m.state[id].Up == 1 && !want.replacing() && want.partlyUnseen() {
		warnings = append(warnings, fmt.Sprintf("part of osd.%d is on no disk that can be seen or wiped; unless that disk was pulled, wipe it by hand afterwards, or Rook will find it again", id))
	}
	return append(warnings, want.selectionWarnings(m.Cluster, m.Subjects[id].Disks)...)
}

// pausingFlag is a cluster flag that keeps data from moving, if one is set.
func pausingFlag(osdMap *client.OSDMap) string {
	for _, flag := range []string{"nobackfill", "norebalance", "norecover"} {
		if slices.Contains(osdMap.Flags, flag) {
			return flag
		}
	}
	return ""
}
