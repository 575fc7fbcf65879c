package operation

import (
	"context"
	"fmt"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// checkLastWrites is for the sets in which the others' agreement says nothing of the seconds of the stop.
func (r replacement) checkLastWrites(ctx context.Context, p *Pass, seen map[int]*pool.Sighting) (*reconcile.Outcome, error) {
	switch {
	case p.Pool.Spec.Disperse != nil: // fragments blame nobody
		for _, m := range fellows(p.Pool, r.index) {
			if report := seen[m.Index].Report; report.State != v1alpha1.BrickUp || float64(report.UpSeconds) < p.Now().Sub(p.Op.Status.Replacement.OldUpAt.Time).Seconds() {
				return r.startAgain(ctx, p, fmt.Sprintf("%s was away", m))
			}
		}
	case pool.Indispensable(&p.Pool.Spec, r.index): // it can write alone, and then only its own storage knows
		old := seen[r.index].Member
		switch why, waiting, err := loneWrites(ctx, p, old); {
		case err != nil:
			return nil, fmt.Errorf("read whether %s has writes of its own (deleting this operation starts it again): %w", old, err)
		case waiting != "":
			return p.Wait("%s", waiting)
		case why != "":
			return r.startAgain(ctx, p, why)
		}
	}
	return nil, nil
}

// loneWrites says why the stopped brick may have writes that the rest of its set lacks, or nothing.
func loneWrites(ctx context.Context, p *Pass, old pool.Member) (why, waiting string, err error) {
	const alone = "it may have taken writes alone"
	record := p.Op.Status.Replacement
	round := p.round() + "-" + strconv.FormatInt(record.OldUpAt.Unix(), 36) // an earlier stop's answers must not count
	place := storageOf(old, record.OldDiskID)
	own, waiting, err := visit.LastWrites(ctx, p.visitor(), round, place, nil)
	switch {
	case waiting != "" || err != nil:
		return "", waiting, err
	case !own.Stamped || own.Blames:
		return alone, "", nil
	case own.More:
		return fmt.Sprintf("over %d files, too many to compare, were being written", brick.MaxLastWrites), "", nil
	case len(own.Changed) == 0:
		return "", "", nil
	}
	for _, m := range fellows(p.Pool, old.Index) {
		theirs, waiting, err := visit.LastWrites(ctx, p.visitor(), round+"-r", storageOf(m, m.Status.DiskID), own.Files())
		if waiting != "" || err != nil {
			return "", waiting, err
		}
		// Without the blame nothing would show a pending heal, and the next stop could cut it short.
		if lacked := own.LackedBy(theirs); len(lacked) > 0 {
			blame := brick.BlameLastWrites{Place: visit.Place(place), VolumeID: p.Pool.Status.VolumeID, Behind: m.Index, Files: lacked}
			_, waiting, err := p.visitor().Run(ctx, round+"-b", []visit.Task{{Brick: place, Request: blame}})
			return alone, waiting, err
		}
	}
	return "", "", nil
}

func storageOf(m pool.Member, diskID string) v1alpha1.Brick {
	return v1alpha1.Brick{Node: m.Status.Node, Path: m.Spec.Path, PVC: m.Spec.PVC, Device: diskID}
}
