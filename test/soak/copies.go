//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stowage-dev/stowage/test/rig"
)

// checkEveryCopy reads all that was acknowledged through Ceph and the pools, and then from each replica.
func (s *soak) checkEveryCopy(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return s.checkObjects(ctx) })
	group.Go(func() error { return s.eachVolume(ctx, s.checkVolume) })
	return group.Wait()
}

func (s *soak) checkVolume(ctx context.Context, w *writer) error {
	// Another node has none of the files in its cache.
	nodes := s.rig.Nodes()
	if err := s.replacePod(ctx, w, nodes[(slices.Index(nodes, w.node)+1)%len(nodes)]); err != nil {
		return err
	}
	if err := s.checkAllFiles(ctx, w, w.pod, rig.DataPath); err != nil {
		return fmt.Errorf("%s: %w", w.name, err)
	}
	check := s.checkReplicas
	if w.volume.pool == dispersed {
		check = s.checkFragments
	} else if w.volume.image {
		check = s.compareImages
	}
	if err := check(ctx, w); err != nil {
		return fmt.Errorf("the copies of %s: %w", w.name, err)
	}
	return nil
}

// onBrick is where a brick with a disk of its own has the volume.
func (v *volume) onBrick() string {
	return path.Join("/storage/brick/volumes", v.claim.Spec.VolumeName)
}

func (s *soak) checkReplicas(ctx context.Context, w *writer) (err error) {
	for _, node := range s.rig.Nodes() {
		_, pod := s.brickOn(w.volume.pool, node)
		err = errors.Join(err, s.checkAllFiles(ctx, w, pod, path.Join(w.volume.onBrick(), "data")))
	}
	return err
}

// compareImages waits, since the node unmounts the image after its pod has gone. A heal is not asked for.
func (s *soak) compareImages(ctx context.Context, w *writer) error {
	if err := s.kubectl(ctx, "delete", "pod", w.pod.Name); err != nil {
		return err
	}
	return s.await(ctx, "the image to be the same on every brick", func(ctx context.Context) error {
		var sums []string
		for _, node := range s.rig.Nodes() {
			_, pod := s.brickOn(w.volume.pool, node)
			sum, err := rig.Output(s.rig.Kubectl(ctx, "exec", "--namespace", home, pod.Name, "--", "bash", "-ec", `cksum "$1"/image.*`, "script", w.volume.onBrick()))
			if err != nil {
				return err
			}
			sums = append(sums, sum)
		}
		if len(slices.Compact(slices.Clone(sums))) > 1 {
			return fmt.Errorf("they have %q", sums)
		}
		return nil
	})
}

// checkFragments reads a Disperse volume without each brick in turn.
func (s *soak) checkFragments(ctx context.Context, w *writer) error {
	for _, node := range s.rig.Nodes() {
		if err := s.healPool(ctx, dispersed); err != nil {
			return err
		}
		if err := s.withoutBrick(ctx, node, func() error { return s.checkAllFiles(ctx, w, w.pod, rig.DataPath) }); err != nil {
			return fmt.Errorf("without %s: %w", node, err)
		}
	}
	return s.healPool(ctx, dispersed)
}

// withoutBrick kills a Disperse brick's server, and freezes the supervisor that would start it again.
func (s *soak) withoutBrick(ctx context.Context, node string, do func() error) error {
	servers := s.list(ctx, daemon{pattern: "^glusterfsd .*--volfile-id=" + dispersed}, node)
	if len(servers) != 1 {
		return fmt.Errorf("the servers are %v", servers)
	}
	parent, err := s.rig.Exec(ctx, node, "ps", "-o", "ppid=", servers[0].pid)
	if err != nil {
		return err
	}
	supervisor := process{node, strings.TrimSpace(parent)}
	if err = errors.Join(s.signal(ctx, supervisor, "STOP"), s.signal(ctx, servers[0], "KILL")); err == nil {
		err = do()
	}
	return errors.Join(err, s.thaw(ctx, supervisor))
}

// checkObjects reads every object, and has Ceph compare the replicas.
func (s *soak) checkObjects(ctx context.Context) error {
	for _, written := range s.writers[0].record() {
		for _, line := range written.lines {
			name, sum, _ := strings.Cut(line, " ")
			s.objects.Sums[name] = sum
		}
	}
	if err := s.rig.Verify(ctx, s.objects); err != nil {
		return err
	}
	before, err := s.placementGroups(ctx)
	if err != nil {
		return err
	}
	if _, err := s.rig.Ceph(ctx, "osd", "pool", "deep-scrub", s.CephPool); err != nil {
		return err
	}
	return s.await(ctx, "a clean deep scrub", func(ctx context.Context) error {
		now, err := s.placementGroups(ctx)
		for _, pg := range now {
			stale := slices.ContainsFunc(before, func(old placementGroup) bool { return old.ID == pg.ID && old.Scrubbed == pg.Scrubbed })
			if stale || pg.State != "active+clean" {
				return fmt.Errorf("there is %+v", pg)
			}
		}
		return err
	})
}

type placementGroup struct {
	ID       string `json:"pgid"`
	State    string `json:"state"`
	Scrubbed string `json:"last_deep_scrub_stamp"`
}

func (s *soak) placementGroups(ctx context.Context) ([]placementGroup, error) {
	var list struct {
		Stats []placementGroup `json:"pg_stats"`
	}
	err := s.rig.CephJSON(ctx, &list, "pg", "ls-by-pool", s.CephPool)
	if err == nil && len(list.Stats) == 0 {
		err = errors.New("the pool has no PG")
	}
	return list.Stats, err
}
