package controller

import (
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// lastRound is what a round of upkeep found. It never changes once a pool has it.
type lastRound struct {
	at     time.Time
	quotas map[string]quotaState
}

// Summaries answers from memory, so a silent pool does not hold it up.
func (s *Service) Summaries() (all []Summary) {
	for _, p := range s.allPools() {
		all = append(all, p.summary())
	}
	return all
}

func (p *pool) summary() Summary {
	round := p.lastRound.Load()
	if round == nil {
		return Summary{Name: p.name}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	room, _ := p.roomLocked(volume.Record{Kind: volume.Directory}) // a refusal comes with no room
	summary := Summary{Name: p.name, UpkeepAt: round.at, RoomBytes: room, Volumes: make([]volume.Report, 0, len(p.records))}
	for name, record := range p.records {
		report := volume.Report{Record: record}
		if quota, counted := round.quotas[name]; counted {
			report.UsedBytes = &quota.used
		}
		summary.Volumes = append(summary.Volumes, report)
	}
	return summary
}
