package glustertest

import (
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
)

// Renew stops a brick, and starts its next generation on a new directory or the old one. That is then blank.
func (p *Pool) Renew(t testing.TB, index int, inPlace bool) *Brick {
	t.Helper()
	b := p.Bricks[index]
	b.Stop()
	if !inPlace {
		b.Config.Dir = tempDir(t)
	}
	b.Root, b.Config.Joining = b.Config.Root(), true
	b.Config.Stamp.Generation++
	p.Publish(t)
	b.Start()
	b.Await(v1alpha1.BrickBlank)
	return b
}

// AddCopy gives a pool of one set another brick, which is blank, and waits until the others know of it.
func (p *Pool) AddCopy(t testing.TB, kind v1alpha1.PoolType) *Brick {
	t.Helper()
	p.Volume.Spec.Type, p.Volume.Spec.Bricks = kind, append(p.Volume.Spec.Bricks, v1alpha1.Brick{})
	p.Object.Spec = p.Volume.Spec
	added := p.newBrick(t, len(p.Bricks), "")
	p.Bricks = append(p.Bricks, added)
	revision := p.Bricks[0].Config.Stamp.Revision + 1
	for index, b := range p.Bricks {
		b.Config.Stamp = brick.NewConfig(p.Volume, index, "", "").Stamp
		b.Config.Stamp.Revision = revision
	}
	p.Publish(t)
	added.Start()
	for _, b := range p.Bricks {
		Eventually(t, "a brick to take up the layout", func() bool { return b.Report().Revision == revision })
	}
	return added
}

// Refill marks the other members of a blank brick's set, and then stamps it, as an operation does.
func (p *Pool) Refill(t testing.TB, blank *Brick) {
	t.Helper()
	index := blank.Config.Stamp.Index
	for _, other := range p.members() {
		if _, peer := other.Config.Peers[index]; peer || other == p.Tiebreaker {
			must(t, other.Order(brick.OrderMark.For(index)))
		}
	}
	must(t, blank.Order(brick.OrderStamp))
	blank.Await(v1alpha1.BrickUp)
}
