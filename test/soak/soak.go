//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stowage-dev/stowage/test/rig"
)

// Config describes a run.
type Config struct {
	Seed   uint64
	Faults int
	// Kinds, if any, are the only kinds of fault.
	Kinds []Kind
	// Limit is the time after which no further fault starts.
	Limit time.Duration
	// CephPool has three replicas, on three hosts.
	CephPool string
	// Settled is called at the end, when all is healthy and the pools are still there.
	Settled func()
	Logf    func(format string, args ...any)
}

// A soak is one run.
type soak struct {
	Config
	rig *rig.Rig
	// releases are the installed Stowage, and the one that an upgrade brings.
	releases [2]*rig.Rig
	objects  rig.Objects
	volumes  []*volume
	writers  []*writer
	expected inventory
	started  []Fault
	effects  effects
	// broken are the promises that did not hold, where the run could go on.
	broken []error
}

// Run soaks a lab that has Stowage, and Ceph with an OSD on each node. It leaves Ceph with three monitors.
// Its error has the seed and the faults so far.
func Run(ctx context.Context, r *rig.Rig, config Config) error {
	rounds, err := Schedule(config.Seed, config.Faults, r.Nodes(), config.Kinds...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &soak{Config: config, rig: r, objects: rig.NewObjects(config.CephPool), effects: effects{}}
	err = s.run(ctx, rounds)
	s.Logf("seed %d, %d of %d faults:\n%s", s.Seed, len(s.started), s.Faults, s.effects)
	if err = errors.Join(append(s.broken, err)...); err == nil {
		return nil
	}
	var history strings.Builder
	for i, fault := range s.started {
		fmt.Fprintf(&history, "\n%4d %s", i+1, fault)
	}
	return fmt.Errorf("%w\nwith seed %d, after these faults:%s", err, s.Seed, &history)
}

func (s *soak) run(ctx context.Context, rounds [][]Fault) error {
	if err := s.setUp(ctx, slices.Concat(rounds...)); err != nil {
		return fmt.Errorf("set up: %w", err)
	}
	deadline := time.Now().Add(s.Limit)
	late := func() bool { return time.Now().After(deadline) }
	for _, round := range rounds {
		for _, fault := range round {
			if late() {
				break
			}
			if err := s.suffer(ctx, fault); err != nil {
				return fmt.Errorf("%s: %w", fault, err)
			}
		}
		// Reading comes first, while a copy may still be stale.
		if err := s.steps(ctx, step{"read new files", s.checkNewFiles}, step{"heal", s.heal}, step{"check disks", s.checkInventory}); err != nil {
			return err
		}
		if late() {
			break
		}
	}
	return s.steps(ctx,
		step{"stop writing", s.stopWriters}, step{"return to the first release", s.restoreRelease},
		step{"read every copy", s.checkEveryCopy}, step{"settle", s.settle}, step{"clean up", s.tearDown})
}

// suffer carries out one fault, and sees every writer go on afterwards.
func (s *soak) suffer(ctx context.Context, fault Fault) error {
	s.started = append(s.started, fault)
	began := time.Now()
	s.Logf("%s fault %d: %s", began.Format(time.TimeOnly), len(s.started), fault)
	how := injuries[fault.Kind]
	for _, w := range s.writers {
		w.excused = w.excused || how.breaksMounts && w.node == fault.Node
	}
	err := how.inflict(s, ctx, fault)
	if err == nil {
		err = s.recoverWriters(ctx)
	}
	s.Logf("    took %.0f s; %s", time.Since(began).Seconds(), s.observe(fault, began))
	return err
}

// observe records what the writers have met since a fault began.
func (s *soak) observe(fault Fault, began time.Time) string {
	var seen []string
	s.effects.count(fault.Kind)
	for _, w := range s.writers {
		stall, failures := w.longestGap(began), s.takeFailures(w, fault.String())
		s.effects.add(fault.Kind, w.audience(fault.Node), stall, failures)
		seen = append(seen, strings.TrimSpace(fmt.Sprintf("%s %.1f s %s", w.name, stall.Seconds(), strings.Join(failures, ", "))))
	}
	return strings.Join(seen, "; ")
}

// takeFailures returns a writer's errors. Only one that has lost its node or its mount may have any.
func (s *soak) takeFailures(w *writer, during string) []string {
	var causes []string
	for _, failure := range w.takeFailures() {
		if causes = append(causes, cause(failure)); !w.excused {
			s.broken = append(s.broken, fmt.Errorf("the writer %s failed during %s: %s", w.name, during, failure))
			s.Logf("    BROKEN: %v", s.broken[len(s.broken)-1])
		}
	}
	slices.Sort(causes)
	return slices.Compact(causes)
}

type step struct {
	name string
	do   func(context.Context) error
}

func (s *soak) steps(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		began := time.Now()
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		s.Logf("%s: %.0f s", step.name, time.Since(began).Seconds())
	}
	return nil
}

// await is rig.Wait, which also tells now and then what a long wait is for.
func (s *soak) await(ctx context.Context, what string, check func(context.Context) error) error {
	told := time.Now()
	return rig.Wait(ctx, what, func(ctx context.Context) error {
		err := check(ctx)
		if err != nil && time.Since(told) > 30*time.Second {
			told = time.Now()
			s.Logf("    waiting for %s: %v", what, err)
		}
		return err
	})
}

// stowage runs the installed release's program.
func (s *soak) stowage(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	_, err := rig.Output(s.releases[0].Stowage(ctx, args...))
	if err == nil {
		return nil
	}
	// A command that waits prints many lines of progress.
	lines := strings.Split(err.Error(), "\n")
	return errors.New(strings.Join(slices.Delete(lines, 1, max(1, len(lines)-5)), "\n"))
}

func (s *soak) kubectl(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	_, err := rig.Output(s.rig.Kubectl(ctx, args...))
	return err
}
