package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/size"
)

func replacedLayout(p *v1alpha1.StoragePool, work *v1alpha1.ReplaceBrick) v1alpha1.PoolLayout {
	layout := v1alpha1.PoolLayout{Type: p.Spec.Type, Bricks: slices.Clone(p.Spec.Bricks)}
	layout.Bricks[work.Index] = work.With
	return layout
}

func planReplace(ctx context.Context, p *Pass) (Plan, error) {
	work := p.Op.Spec.Work.ReplaceBrick
	old, exists := pool.MemberAt(p.Pool, int(work.Index))
	switch {
	case !exists:
		return Plan{}, reconcile.Refusef("pool %s has no brick %d; see `stowage pool describe %[1]s`", p.Pool.Name, work.Index)
	case old.Status.Generation != work.Generation:
		return Plan{}, reconcile.Refusef("%s is of generation %d, and this operation was made for %d; delete the operation", old, old.Status.Generation, work.Generation)
	}
	left, err := survey(p.Pool, old, work.Force)
	if err != nil {
		return Plan{}, err
	}
	next, err := p.Admit(ctx, replacedLayout(p.Pool, work), old.Index)
	if err != nil {
		return Plan{}, err
	}
	fresh, _ := pool.MemberAt(next, old.Index)
	if err := p.checkRoom(ctx, fresh, left.sources); err != nil {
		return Plan{}, err
	}
	p.Op.Status.Replacement = &v1alpha1.BrickReplacement{Old: old.Spec, OldDiskID: old.Status.DiskID, NewDiskID: fresh.Status.DiskID}
	return describeReplace(p.Pool, old, fresh, left), nil
}

func describeReplace(p *v1alpha1.StoragePool, old, fresh pool.Member, left remainder) Plan {
	plan := Plan{
		Title: fmt.Sprintf("Replace brick %d of pool %s", old.Index, p.Name), Warnings: left.risks,
		Question: fmt.Sprintf("This retires the present storage of brick %d for good.", old.Index),
	}
	plan.Add("old", "%s, %s", old.Storage(), strings.ToLower(string(old.Status.State)))
	plan.Add("new", "%s", fresh.Storage())
	plan.Add("from", "%s", names(left.sources))
	if len(left.givenUp) > 0 {
		plan.Add("gives up", "%s, which must then be replaced too", names(left.givenUp))
	}
	switch id := fresh.Status.DiskID; {
	case id != "" && id != old.Status.DiskID:
		plan.Add("formats", "the blank disk %s", id)
	case id != "" || fresh.Spec == old.Spec:
		plan.Add("keeps", "what is left of the old brick, beside the new one; both must fit")
	}
	if fresh.Spec != old.Spec {
		plan.addInspection(fresh.Spec)
	}
	plan.Add("erases", "nothing")
	if pool.Indispensable(&p.Spec, old.Index) {
		plan.Warnings = append(plan.Warnings, "the set works only while its first brick does, so its files cannot be used until the new one has started, and once more for a few seconds at the end")
	}
	return plan
}

func names(members []pool.Member) string {
	var all []string
	for _, m := range members {
		all = append(all, m.String())
	}
	return strings.Join(all, ", ")
}

// remainder is what a set has without one brick.
type remainder struct {
	// sources are up and hold data.
	sources []pool.Member
	// givenUp are down, and would not bear the mark.
	givenUp []pool.Member
	risks   []string
}

// survey refuses to replace a brick unless the others are known to hold all that it does.
func survey(p *v1alpha1.StoragePool, old pool.Member, force bool) (left remainder, err error) {
	var down []pool.Member
	others := fellows(p, old.Index)
	for _, m := range others {
		if m.Status.State != v1alpha1.BrickUp {
			down = append(down, m)
		} else if holdsData(p, m.Index) {
			left.sources = append(left.sources, m)
		}
	}
	live := old.Status.State == v1alpha1.BrickUp
	switch code := p.Spec.Disperse; {
	case p.Spec.Type == v1alpha1.PoolReplica1:
		return left, reconcile.Refusef("pool %s keeps one copy, so there is none to refill a brick from; while the brick works, `stowage pool expand` can add copies or sets", p.Name)
	case len(left.sources) == 0, code != nil && len(left.sources) < int(code.Data):
		return left, reconcile.Refusef("no good copy would be left without %s; first bring back %s", old, cmp.Or(names(down), "another brick"))
	case live && len(down) > 0:
		return left, reconcile.Refusef("%s works, and %s does not; bring that back or replace it first", old, down[0])
	case code != nil:
		return left, nil
	}
	for _, m := range down {
		left.risks = append(left.risks, fmt.Sprintf("%s is not up, and may know of writes that the others lack", m))
	}
	if witnesses := len(others) - len(down); !live && witnesses == 1 && len(down) == 0 && (p.Spec.Type != v1alpha1.PoolReplica2 || old.Index%2 == 0) {
		left.risks = append(left.risks, fmt.Sprintf("%s may lack the latest writes to %s, and no other brick can tell", left.sources[0], brick.Name(old.Index)))
	}
	if len(left.risks) > 0 && !force {
		return left, reconcile.Refusef("%s; bring the set's bricks back, or accept that with --force", left.risks[0])
	}
	left.givenUp = slices.DeleteFunc(down, func(m pool.Member) bool { return m.Index == volfile.Tiebreaker })
	return left, nil
}

// checkRoom refuses a disk that is smaller than what the sources hold. A directory may share its file system, and so tells nothing.
func (p *Pass) checkRoom(ctx context.Context, fresh pool.Member, sources []pool.Member) error {
	if fresh.Status.DiskID == "" || !holdsData(p.Pool, fresh.Index) {
		return nil
	}
	var node v1alpha1.StorageNode
	if err := p.Live.Get(ctx, client.ObjectKey{Name: fresh.Spec.Node}, &node); err != nil {
		return err
	}
	disk, _ := node.Disk(fresh.Status.DiskID)
	for _, source := range sources {
		if used := source.Status.CapacityBytes - source.Status.FreeBytes; source.Spec.Path == "" && used > disk.SizeBytes {
			return reconcile.Refusef("%s has %s, and %s holds %s; use a larger disk", fresh.Storage(), size.Format(disk.SizeBytes), source, size.Format(used))
		}
	}
	return nil
}
