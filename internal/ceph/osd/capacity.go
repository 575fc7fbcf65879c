package osd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stowage-dev/stowage/internal/ceph/client"
)

// drainModel predicts where data goes when a set of OSDs leaves.
type drainModel struct {
	*Snapshot
	crush   crushMap
	state   map[int32]client.OSD
	scopes  map[int][]int32 // by rule
	leaving map[int32]bool
}

func newDrainModel(s *Snapshot, leaving map[int32]bool) drainModel {
	m := drainModel{s, newCrushMap(s.Tree, s.Rules), map[int32]client.OSD{}, map[int][]int32{}, leaving}
	for _, osd := range s.Map.OSDs {
		m.state[osd.ID] = osd
	}
	for _, pool := range s.Map.Pools {
		if _, known := m.scopes[pool.Rule]; !known {
			m.scopes[pool.Rule] = m.crush.scope(pool)
		}
	}
	return m
}

func (m drainModel) weighted(id int32) bool {
	return m.state[id].In == 1 && m.crush.nodes[id].Weight > 0
}

// stays tells whether an OSD can take data.
func (m drainModel) stays(id int32) bool {
	return !m.leaving[id] && m.state[id].Up == 1 && m.weighted(id)
}

func (m drainModel) poolsOn(id int32) []client.Pool {
	return slices.DeleteFunc(slices.Clone(m.Map.Pools), func(pool client.Pool) bool {
		_, reached := slices.BinarySearch(m.scopes[pool.Rule], id)
		return !reached
	})
}

// unplaceable describes the first pool on an OSD whose copies will not all have a place.
func (m drainModel) unplaceable(id int32) (string, bool) {
	for _, pool := range m.poolsOn(id) {
		if places := m.crush.places(pool, m.stays); places < pool.Size {
			return fmt.Sprintf("pool %s keeps %d copies, each on another %s, and only %d would have a place on OSDs that are up and in",
				pool.Name, pool.Size, m.crush.domainType(pool), places), true
		}
	}
	return "", false
}

// shares gives the bytes that each pool, by id, has on an OSD.
func (m drainModel) shares(id int32) map[int64]float64 {
	perWeight, sum := map[int64]float64{}, 0.0
	for _, pool := range m.poolsOn(id) {
		if weight := m.weight(m.scopes[pool.Rule], m.weighted); weight > 0 {
			perWeight[pool.ID] = float64(m.PoolUsage[pool.ID]) / weight
			sum += perWeight[pool.ID]
		}
	}
	node := m.crush.nodes[id]
	scale := 0.0
	if stored := float64(node.KBData+node.KBOmap) * 1024; stored > 0 && sum > 0 {
		scale = stored / sum
	} else if m.weighted(id) {
		scale = node.Weight // a down OSD reports nothing, so take its fair share
	}
	for pool := range perWeight {
		perWeight[pool] *= scale
	}
	return perWeight
}

func (m drainModel) weight(osds []int32, counts func(int32) bool) float64 {
	total := 0.0
	for _, id := range osds {
		if counts(id) {
			total += m.crush.nodes[id].Weight
		}
	}
	return total
}

// receivers tells which OSDs get a pool's data from id. Where every failure
// domain holds a copy already, the data cannot leave its own.
func (m drainModel) receivers(pool client.Pool, id int32) func(int32) bool {
	domainType := m.crush.domainType(pool)
	home, _ := m.crush.ancestor(id, domainType)
	atHome := func(osd int32) bool {
		domain, _ := m.crush.ancestor(osd, domainType)
		return domain == home
	}
	if m.crush.places(pool, func(osd int32) bool { return m.stays(osd) && !atHome(osd) }) < pool.Size {
		return func(osd int32) bool { return m.stays(osd) && atHome(osd) }
	}
	return m.stays
}

// arrivals gives the bytes that each OSD gets from id.
func (m drainModel) arrivals(id int32) map[int32]float64 {
	arriving, shares := map[int32]float64{}, m.shares(id)
	for _, pool := range m.poolsOn(id) {
		receives := m.receivers(pool, id)
		total := m.weight(m.scopes[pool.Rule], receives)
		for _, osd := range m.scopes[pool.Rule] {
			if receives(osd) && shares[pool.ID] > 0 {
				arriving[osd] += shares[pool.ID] * m.crush.nodes[osd].Weight / total
			}
		}
	}
	return arriving
}

// Fill is how full an OSD will be.
type Fill struct {
	OSD   int32   `json:"osd_id"`
	Ratio float64 `json:"ratio"`
}

// fills predicts, for each leaving OSD, the fullest of its receivers once all have left.
func (m drainModel) fills() map[int32]Fill {
	from, total := map[int32]map[int32]float64{}, map[int32]float64{}
	for _, id := range slices.Sorted(maps.Keys(m.leaving)) {
		from[id] = m.arrivals(id)
		for osd, bytes := range from[id] {
			total[osd] += bytes
		}
	}
	fullest := map[int32]Fill{}
	for id, receivers := range from {
		for _, osd := range slices.Sorted(maps.Keys(receivers)) {
			node := m.crush.nodes[osd]
			if node.KB == 0 {
				continue
			}
			if ratio := (float64(node.KBUsed) + total[osd]/1024) / float64(node.KB); ratio > fullest[id].Ratio {
				fullest[id] = Fill{osd, ratio}
			}
		}
	}
	return fullest
}
