package faults

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/rookcrds"
)

// Variable chooses the plans.
const Variable = "STOWAGE_FAULTS"

// choice is what Variable asks for. The zero choice is the usual few plans.
type choice struct {
	// thorough is every plan for every story, and so many seeds.
	thorough bool
	seeds    uint64
	// only names one plan, whose seed this is if it has one.
	only string
	seed uint64
}

var atOneWrite = regexp.MustCompile(fmt.Sprintf(`^(%s|%s)-at-[1-9]\d*$`, restart, lostReply))

func chosen(t *testing.T) choice {
	t.Helper()
	c, err := choose(os.Getenv(Variable))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func choose(asked string) (choice, error) {
	if count, err := strconv.ParseUint(asked, 10, 32); err == nil {
		return choice{thorough: true, seeds: count}, nil
	}
	if seed, err := strconv.ParseUint(strings.TrimPrefix(asked, "seed-"), 10, 64); err == nil && seed > 0 && seeded(seed).name == asked {
		return choice{only: asked, seed: seed}, nil
	}
	named := func(p plan) bool { return p.name == asked }
	if asked == "" || named(quick) || atOneWrite.MatchString(asked) || slices.ContainsFunc(plansFor(0, knownKinds()), named) {
		return choice{only: asked}, nil
	}
	return choice{}, fmt.Errorf("%s=%s names no plan: give a number of seeds, or peace, restarts, outages, rivals, deaf, "+
		"stale-KIND with a kind such as StorageNode, or restart-at-N, lost-reply-at-N or seed-N with N from 1", Variable, asked)
}

func knownKinds() (kinds []string) {
	for kind := range kube.Scheme().AllKnownTypes() {
		kinds = append(kinds, kind.Kind)
	}
	for _, kind := range rookcrds.Kinds() {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

// plans returns those for one story. A side story usually gets the seeded mix alone, to save time.
func (c choice) plans(main bool, writes int, cached []string) (plans []plan) {
	switch {
	case c.thorough:
		plans = plansFor(writes, cached)
	case c.only != "":
		plans = slices.DeleteFunc(plansFor(writes, cached), func(p plan) bool { return p.name != c.only })
	case main:
		plans = plansFor(0, cached)
	}
	return append(plans, c.seeded(1)...)
}

// seeded returns the seeded plans that were asked for, or else the first few.
func (c choice) seeded(usual uint64) (plans []plan) {
	switch {
	case c.seed != 0:
		return []plan{seeded(c.seed)}
	case c == choice{}:
		c.seeds = usual
	}
	for seed := range c.seeds {
		plans = append(plans, seeded(seed+1))
	}
	return plans
}
