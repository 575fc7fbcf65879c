package scene

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/size"
)

var poolLevels = map[v1alpha1.PoolHealth]Level{v1alpha1.PoolCreating: Busy, v1alpha1.PoolDegraded: Warning, v1alpha1.PoolUnavailable: Fault}

// member is a brick and its pool.
type member struct {
	pool.Member
	of *v1alpha1.StoragePool
}

func membersOf(p *v1alpha1.StoragePool) (members []member) {
	for _, m := range pool.Members(p) {
		members = append(members, member{m, p})
	}
	return members
}

func (c composer) members() (members []member) {
	for i := range c.pools {
		members = append(members, membersOf(&c.pools[i])...)
	}
	return members
}

func (m member) name() string { return m.of.Name + "." + m.ID() }

func (m member) host() string { return cmp.Or(m.Status.Node, m.Spec.Node) }

func (m member) level() Level {
	switch status := m.Status; {
	case status.State == v1alpha1.BrickUp:
		return Fine
	case status.State != v1alpha1.BrickRefused && (status.Stopped || status.Joining || !status.Stamped):
		return Busy
	}
	return Fault
}

// addBrick describes a brick on the part that shows it.
func (m *machine) addBrick(part *Part, brick member) {
	m.drawn[brick.Name] = true
	status := brick.Status
	part.state("Brick", fmt.Sprintf("%s, %s", brick.name(), status.State))
	part.state("Pool", brick.of.Name)
	part.state("Storage", brick.Storage())
	if status.CapacityBytes > 0 {
		part.state("Room", size.Format(status.FreeBytes)+" free of "+size.Format(status.CapacityBytes))
	}
	if level := brick.level(); level != Fine {
		part.covered = part.Level < Warning // the pool's own finding names the brick
		part.remark(m.excuse(level), "brick "+brick.name()+": "+cmp.Or(status.Message, string(status.State)))
	}
	part.Steps = append(part.Steps, m.step("See the pool", "pool", "describe", brick.of.Name)...)
	m.pin(part, brick.PodName())
}

func (c composer) drawPools() (pools []Pool) {
	for i := range c.pools {
		pools = append(pools, c.drawPool(&c.pools[i]))
	}
	slices.SortStableFunc(pools, func(a, b Pool) int { return cmp.Compare(b.Level, a.Level) })
	return pools
}

func (c composer) drawPool(p *v1alpha1.StoragePool) Pool {
	health, shape := cmp.Or(p.Status.Health, v1alpha1.PoolCreating), string(p.Spec.Type)
	if d := p.Spec.Disperse; d != nil {
		shape += fmt.Sprintf(" %d+%d", d.Data, d.Redundancy)
	}
	drawn := Pool{Entry: Entry{
		Title: p.Name, Note: shape + " · " + string(health), Level: poolLevels[health], Find: p.Name,
		Text: join(", ", some(int(p.Status.PendingHeals), "to heal"), some(int(p.Status.SplitBrains), "in split brain")),
	}}
	if capacity := p.Status.CapacityBytes; capacity > 0 {
		drawn.Meter = used(capacity-p.Status.FreeBytes, capacity)
		drawn.Meter.Text += " of " + size.Format(capacity)
	}
	if drawn.Text != "" {
		drawn.Steps = c.step("See what needs healing", "pool", "heal", p.Name)
	}
	for _, m := range membersOf(p) {
		if len(drawn.Sets) == 0 || m.Index == volfile.Tiebreaker || m.Index%p.Spec.SetSize() == 0 {
			drawn.Sets = append(drawn.Sets, nil)
		}
		set := &drawn.Sets[len(drawn.Sets)-1]
		*set = append(*set, Brick{Name: m.name(), Host: m.host(), Level: m.level(), State: string(m.Status.State)})
	}
	return drawn
}
