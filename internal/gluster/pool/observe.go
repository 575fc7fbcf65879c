package pool

import (
	"cmp"
	"context"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/printable"
)

const maxMessage = 2048

func (p *pass) watcher() Watcher {
	return Watcher{Live: p.Live, Namespace: p.Settings.Namespace, Bricks: p.Bricks}
}

// observe asks every member, and puts the answers into the status.
func (p *pass) observe(ctx context.Context) (err error) {
	if p.seen, err = p.watcher().Look(ctx, p.pool); err != nil {
		return err
	}
	for _, m := range Members(p.pool) {
		p.record(m, p.seen[m.Index])
		p.recallGeneration(m)
	}
	sumUp(&p.pool.Spec, &p.pool.Status, !p.offered)
	return p.findOutdatedMounts(ctx)
}

// recallGeneration gives a brick that was lost before its pool was imported or re-created
// the generation that its peers remember. They would take a lower successor for a replaced brick.
func (p *pass) recallGeneration(m Member) {
	// A replacement tells by the generation whether it has swapped the storage yet.
	mayBeReplacing := p.pool.Status.Operation != "" && p.pool.Annotations[v1alpha1.HoldVolumesAnnotation] == ""
	if m.Status.Stamped || mayBeReplacing {
		return
	}
	for _, peer := range p.seen {
		if ledger := peer.Report.Ledger; ledger != nil {
			m.Status.Generation = max(m.Status.Generation, ledger.Heard[m.Index].Generation)
		}
	}
}

// awaitsClients tells whether a brick has come back so lately that clients may still be without it.
func (p *pass) awaitsClients(before v1alpha1.BrickState, report brick.Report) bool {
	// A new pool's bricks are young too, but no client has lost them.
	justOffered := before == v1alpha1.BrickUp && p.Now().Sub(p.offeredAt) < 2*brick.ReconnectTime
	return p.offered && !justOffered && report.JustStarted()
}

func (p *pass) record(m Member, seen *Sighting) {
	status, report := m.Status, seen.Report
	if p.awaitsClients(status.State, report) {
		// Stopping another brick now would leave the clients with neither.
		report.State, report.Message = v1alpha1.BrickDown, "it has just started, and its clients have yet to reconnect"
	}
	status.State, status.Message = report.State, report.Message
	status.Stamped = status.Stamped || report.Stamped
	if report.Stamped {
		// A pool that was re-created learns its counts from its bricks.
		status.Generation, p.pool.Status.LayoutRevision = max(status.Generation, report.Generation), max(p.pool.Status.LayoutRevision, report.Revision)
	}
	status.Joining = status.Joining && !status.Stamped
	switch {
	case p.unfit[m.Index] != "" && !report.Stamped:
		status.State, status.Message = v1alpha1.BrickRefused, p.unfit[m.Index]
	case report.State != v1alpha1.BrickBlank:
	case status.Joining:
		status.Message = "it waits to be filled; if no operation is at work, run `stowage pool replace-brick --in-place`"
	case p.pool.Spec.VolumeID != "":
		status.State, status.Message = v1alpha1.BrickRefused, "it is empty, and volumeID asks for an old brick; mount its disk, or leave volumeID out for a new pool"
	case status.Stamped || p.offered:
		status.State, status.Message = v1alpha1.BrickRefused, "it is empty but held data before, and serving it could erase the good copies; mount its disk again, or run `stowage pool replace-brick`"
	}
	status.Message = printable.Cut(status.Message, maxMessage)
	status.Outdated = Outdated(p.pool, p.Settings, m, seen.Pod)
	status.Node = cmp.Or(m.Spec.Node, status.Node)
	if seen.Pod != nil {
		status.Node = cmp.Or(seen.Pod.Spec.NodeName, status.Node)
	}
	status.PendingHeals, status.SplitBrains = report.PendingHeals, report.SplitBrains
	// Free room always drifts, and a pool at rest must cause no writes. A brick that is down keeps its last figures.
	drift := max(status.FreeBytes-report.FreeBytes, report.FreeBytes-status.FreeBytes)
	if report.State == v1alpha1.BrickUp && (status.CapacityBytes != report.CapacityBytes || drift > report.CapacityBytes/200) {
		status.CapacityBytes, status.FreeBytes = report.CapacityBytes, report.FreeBytes
	}
}
