package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Check looks at every brick, while Kadalu may go on serving it. It sets Bricks, and changes nothing.
func (a *Adoption) Check(ctx context.Context, plan Plan) (findings []brick.Finding, waiting string, err error) {
	next := plan.Pool.DeepCopy()
	places := slices.Clone(next.Spec.Bricks)
	for i := range places {
		// A claim may be attached to one node at a time.
		if places[i].PVC != "" {
			var server corev1.Pod
			if err := a.Live.Get(ctx, a.serverPodKey(i), &server); client.IgnoreNotFound(err) != nil {
				return nil, "", err
			}
			places[i].Node = server.Spec.NodeName
		}
	}
	if findings, waiting, err = visit.Look(ctx, a.Visitor, a.Round+"-look", places); waiting != "" || err != nil {
		return nil, waiting, err
	}
	next.Status.Bricks = make([]v1alpha1.BrickStatus, len(places))
	for i, finding := range findings {
		next.Spec.Bricks[i].FileSystemUUID = finding.FileSystemUUID
	}
	var faults []string
	for _, m := range pool.Members(next) {
		fault := judge(plan, m.Index, findings[m.Index])
		if fault == nil {
			fault = a.Admission.Check(ctx, next, m)
			if _, unfit := errors.AsType[pool.Unfit](fault); fault != nil && !unfit {
				return nil, "", fault
			}
		}
		if fault != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", m, fault))
		}
	}
	if len(faults) > 0 {
		return findings, "", reconcile.Refusef("%s", strings.Join(faults, "\n"))
	}
	a.Bricks = next.Spec.Bricks
	return findings, "", checkNoneIsEmptied(plan, findings)
}

// secondLook ends the name of checkAgain's round.
const secondLook = "-again"

// checkAgain looks at the bricks once Kadalu's servers have stopped. Check may be days old, and a node may have lost its disk since.
func (a *Adoption) checkAgain(ctx context.Context) (string, error) {
	plan, err := a.planPool(ctx)
	if err != nil {
		return "", err
	}
	plan.Pool.Spec.Bricks = a.Bricks
	findings, waiting, err := visit.Look(ctx, a.Visitor, a.Round+secondLook, a.Bricks)
	if waiting != "" || err != nil {
		return waiting, err
	}
	fault := checkNoneIsEmptied(plan, findings)
	for i, found := range findings {
		err := judge(plan, i, found)
		if err == nil && found.FileSystemUUID != a.Bricks[i].FileSystemUUID {
			err = errors.New("its disk has been formatted since the first check")
		}
		if err != nil {
			fault = fmt.Errorf("brick %d (%s): %w", i, a.Bricks[i].Location(), err)
			break
		}
	}
	if fault != nil {
		return "", reconcile.Refusef("%w. No brick has been changed; `stowage pool adopt %s --revert` starts Kadalu again", fault, a.Name)
	}
	return "", nil
}

// judge says why some storage is not the brick that Kadalu's record says it is.
func judge(plan Plan, index int, found brick.Finding) error {
	switch {
	case found.Blank:
		return errors.New("it is empty; mount its disk")
	case found.Stamp != nil:
		return fmt.Errorf("it is %s of Stowage's pool %s; see `stowage pool import`", brick.Name(found.Stamp.Index), found.Stamp.Pool)
	case found.VolumeID != plan.Record.VolumeID:
		return fmt.Errorf("its volume id is %q, and Kadalu's record has %s; put the pool's own storage there", found.VolumeID, plan.Record.VolumeID)
	}
	size := plan.Pool.Spec.SetSize()
	var set []string
	for i := range size {
		set = append(set, volfile.ClientName(plan.Pool.Name, index-index%size+i))
	}
	for _, name := range found.Blames {
		if !slices.Contains(set, name) {
			return fmt.Errorf("it owes a heal to %q, which is no brick of its set, so the bricks' order or names have changed; let Kadalu finish its heals first", name)
		}
	}
	return nil
}

// checkNoneIsEmptied refuses a brick that lacks what another of its set has, unless the set knows. Kadalu gives its id to
// any empty directory. Only a mark on the root keeps such a brick from being the source of a heal: one on a file does not.
func checkNoneIsEmptied(plan Plan, findings []brick.Finding) error {
	if plan.Pool.Spec.Disperse != nil {
		return nil
	}
	size := plan.Pool.Spec.SetSize()
	for i, found := range findings {
		first := i - i%size
		set := findings[first:][:size]
		blames := func(witness brick.Finding, index int) bool {
			return slices.Contains(witness.RootBlames, volfile.ClientName(plan.Pool.Name, index))
		}
		if slices.ContainsFunc(set, func(witness brick.Finding) bool { return blames(witness, i) }) {
			continue
		}
		// A brick that has missed a deletion has more. It takes a third brick, which agrees with this one, to say so.
		third := slices.Delete(slices.Clone(set), i-first, i-first+1)
		for j, other := range set {
			stale := func(witness brick.Finding) bool { return witness.Names == found.Names && blames(witness, first+j) }
			if other.Names > found.Names && !slices.ContainsFunc(third, stale) {
				return reconcile.Refusef("brick %d (%s) lacks files that brick %d has, and its set does not hold it to be behind, so a heal could erase theirs; "+
					"if it has lost its disk, stop its server and mount that, or else let Kadalu finish its heals and try again",
					i, plan.Pool.Spec.Bricks[i].Location(), first+j)
			}
		}
	}
	return nil
}
