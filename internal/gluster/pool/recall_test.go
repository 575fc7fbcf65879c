package pool_test

import (
	"context"
	"testing"

	"github.com/stowage-dev/stowage/internal/gluster/brick"
)

// remembering has the other bricks remember brick 0 at generation 2.
type remembering struct{ *site }

func (r remembering) Report(ctx context.Context, address string) (brick.Report, error) {
	report, err := r.site.Report(ctx, address)
	if report.Index != 0 {
		report.Ledger = &brick.Ledger{Heard: map[int]brick.Moment{0: {Generation: 2}}}
	}
	return report, err
}

func TestALostBrickIsSucceededAboveTheGenerationThatItsPeersRemember(t *testing.T) {
	s := newSite(t, (*world).replica3)
	// This is how an import leaves a blank stand-in.
	s.brick(0).stamped = false
	imported := s.pool()
	imported.Status.Bricks[0].Stamped = false
	s.must(server.Client.Status().Update(t.Context(), imported))
	s.reconciler.Bricks = remembering{s}
	s.pass()

	work := replace(0, s.withSpare(), false)
	work.ReplaceBrick.Generation = s.pool().Status.Bricks[0].Generation
	s.finish(s.ask(work), "has been refilled")
	if got := s.config(0).Stamp.Generation; got != 3 {
		t.Errorf("the successor is of generation %d, want 3", got)
	}
}
