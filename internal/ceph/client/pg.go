package client

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// PG is one placement group.
type PG struct {
	ID     string  `json:"pgid"`
	State  string  `json:"state"`
	Acting []int32 `json:"acting"`
	// Complete lists the shards of a degraded PG that miss no object, as "4" or "4(1)".
	Complete []string `json:"avail_no_missing"`
}

// Is tells whether the PG is in a state, such as active.
func (pg PG) Is(state string) bool { return hasState(pg.State, state) }

// Clean tells whether the PG is active, with every copy in place.
func (pg PG) Clean() bool { return hasState(pg.State, "active") && hasState(pg.State, "clean") }

func hasState(states, state string) bool { return slices.Contains(strings.Split(states, "+"), state) }

// ErrPGsUnknown says that a manager which just started has not heard from every PG.
var ErrPGsUnknown = errors.New("the Ceph manager does not know the state of the PGs yet")

func (c *Client) listPGs(ctx context.Context, args ...string) ([]PG, error) {
	answer, err := query[struct {
		Ready bool `json:"pg_ready"`
		PGs   []PG `json:"pg_stats"`
	}](ctx, c, args...)
	if err == nil && !answer.Ready {
		return nil, ErrPGsUnknown
	}
	return answer.PGs, err
}

// PGsOn lists the PGs that an OSD serves.
func (c *Client) PGsOn(ctx context.Context, id int32) ([]PG, error) {
	return c.listPGs(ctx, "pg", "ls-by-osd", "osd."+number(id))
}

// UncleanPGs counts those that are not both active and clean. It asks the manager, whom PGSummary lags behind.
func (c *Client) UncleanPGs(ctx context.Context) (int, error) {
	all, err := c.briefPGs(ctx)
	return len(slices.DeleteFunc(all, PG.Clean)), err
}

func (c *Client) briefPGs(ctx context.Context) ([]PG, error) {
	return c.listPGs(ctx, "pg", "dump", "pgs_brief")
}

// PGs lists every PG. Only the degraded ones are read in full, which takes kilobytes for each.
func (c *Client) PGs(ctx context.Context) ([]PG, error) {
	all, err := c.briefPGs(ctx)
	if err != nil {
		return nil, err
	}
	degraded, err := c.listPGs(ctx, "pg", "ls", "degraded")
	if err != nil {
		return nil, err
	}
	full := map[string]PG{}
	for _, pg := range degraded {
		full[pg.ID] = pg
	}
	for i, pg := range all {
		if later, ok := full[pg.ID]; ok {
			all[i] = later
		}
	}
	return all, nil
}

// PGSummary counts PGs by state.
type PGSummary struct {
	States []PGCount `json:"pgs_by_state"`
	// Unfound counts the objects of which no current copy is reachable.
	Unfound int64 `json:"unfound_objects"`
}

// PGCount is the number of PGs in one combination of states.
type PGCount struct {
	State string `json:"state_name"`
	Count int    `json:"count"`
}

// Unclean counts the PGs that are not both active and clean.
func (s PGSummary) Unclean() int {
	count := 0
	for _, group := range s.States {
		if !(PG{State: group.State}).Clean() {
			count += group.Count
		}
	}
	return count
}

// PGSummary reads the counts.
func (c *Client) PGSummary(ctx context.Context) (PGSummary, error) {
	answer, err := query[struct {
		PGs PGSummary `json:"pgmap"`
	}](ctx, c, "status")
	return answer.PGs, err
}
