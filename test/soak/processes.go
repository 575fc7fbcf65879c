//go:build linux

package soak

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// A daemon is found by its command line, and only in a node's own process namespace.
type daemon struct {
	pattern string
	// roams says that the cluster has one, on any node.
	roams bool
}

var (
	osd         = daemon{pattern: "^ceph-osd "}
	mon         = daemon{pattern: "^ceph-mon "}
	mgr         = daemon{pattern: "^ceph-mgr ", roams: true}
	server      = daemon{pattern: "^glusterfsd .*--volfile-id=soak-"}
	healer      = daemon{pattern: "^glusterfs .*--volfile-id=shd/soak-"}
	operator    = daemon{pattern: "^/stowage operator", roams: true}
	agent       = daemon{pattern: "^/stowage agent"}
	brick       = daemon{pattern: "^/stowage brick"}
	plugin      = daemon{pattern: "^/stowage csi node-plugin"}
	provisioner = daemon{pattern: "^/stowage csi provisioner", roams: true}
)

func fuseClient(pool string) daemon { return daemon{pattern: "^glusterfs .*pools/" + pool + "/mount$"} }

func holder(pool string) daemon {
	return daemon{pattern: "^/stowage csi mount-holder .*--pool=" + pool}
}

type process struct{ node, pid string }

func (s *soak) list(ctx context.Context, d daemon, nodes ...string) (found []process) {
	for _, node := range nodes {
		pids, _ := s.rig.Exec(ctx, node, "pgrep", "--full", d.pattern) // It fails if it finds none.
		for _, pid := range strings.Fields(pids) {
			found = append(found, process{node, pid})
		}
	}
	return found
}

func (s *soak) signal(ctx context.Context, p process, signal string) error {
	_, err := s.rig.Exec(ctx, p.node, "kill", "-"+signal, p.pid)
	return err
}

// hit signals one of the daemon's processes. An earlier fault may have ended it, so this waits for one.
func (s *soak) hit(ctx context.Context, d daemon, f Fault, signal string) (target process, err error) {
	err = s.await(ctx, "a process like "+d.pattern, func(ctx context.Context) error {
		found := s.list(ctx, d, f.Node)
		if len(found) == 0 && d.roams {
			found = s.list(ctx, d, s.rig.Nodes()...)
		}
		if len(found) == 0 {
			return fmt.Errorf("%s has none", f.Node)
		}
		target = found[f.Draw%len(found)]
		return s.signal(ctx, target, signal)
	})
	return target, err
}

// thaw lets a process go on, unless its supervisor has ended it meanwhile.
func (s *soak) thaw(ctx context.Context, p process) error {
	if err := s.signal(ctx, p, "CONT"); err != nil && !strings.Contains(err.Error(), "No such process") {
		return err
	}
	return nil
}

func (d daemon) kill(s *soak, ctx context.Context, f Fault) error { //nolint:revive // Shaped like a method of soak.
	_, err := s.hit(ctx, d, f, "KILL")
	return err
}

func (d daemon) freeze(s *soak, ctx context.Context, f Fault) error { //nolint:revive // Shaped like a method of soak.
	return s.freeze(ctx, d, f, everyWriter)
}

func (s *soak) freeze(ctx context.Context, d daemon, f Fault, unharmed func(*writer) bool) error {
	p, err := s.hit(ctx, d, f, "STOP")
	if err != nil {
		return err
	}
	return errors.Join(s.endure(ctx, moment, unharmed), s.thaw(ctx, p))
}

// A frozen healer keeps the locks of the file that it was healing, so that file's writer waits for it.
func (s *soak) freezeHealer(ctx context.Context, f Fault) error {
	return s.freeze(ctx, healer, f, func(w *writer) bool { return w.volume == nil })
}

func (s *soak) freezeClient(ctx context.Context, f Fault) error {
	return s.freeze(ctx, fuseClient(s.poolWriterOn(f.Node).volume.pool), f, notOn(f.Node))
}

func (s *soak) freezeHolder(ctx context.Context, f Fault) error {
	return s.freeze(ctx, holder(s.poolWriterOn(f.Node).volume.pool), f, everyWriter)
}

// freezeStowage stops the whole of Stowage's control plane, on every node.
func (s *soak) freezeStowage(ctx context.Context, _ Fault) (err error) {
	var frozen []process
	for _, d := range []daemon{operator, provisioner, agent, plugin} {
		for _, p := range s.list(ctx, d, s.rig.Nodes()...) {
			if s.signal(ctx, p, "STOP") == nil {
				frozen = append(frozen, p)
			}
		}
	}
	if len(frozen) == 0 {
		return errors.New("no process of Stowage's was found")
	}
	err = s.endure(ctx, pastLeases, everyWriter)
	for _, p := range frozen {
		err = errors.Join(err, s.thaw(ctx, p))
	}
	return err
}

// killMount ends the mount under the victim's writer, whose pod must then be replaced.
func killMount(of func(pool string) daemon) action {
	return func(s *soak, ctx context.Context, f Fault) error {
		w := s.poolWriterOn(f.Node)
		if _, err := s.hit(ctx, of(w.volume.pool), f, "KILL"); err != nil {
			return err
		}
		return errors.Join(s.endure(ctx, moment, notOn(f.Node)), s.rescue(ctx, w))
	}
}

// noZombies fails if a node has a process that has ended and was not reaped.
func (s *soak) noZombies(ctx context.Context) error {
	for _, node := range s.rig.Nodes() {
		if found, _ := s.rig.Exec(ctx, node, "pgrep", "--list-name", "--runstates", "Z", "gluster|stowage"); found != "" {
			return fmt.Errorf("%s has zombies: %q", node, found)
		}
	}
	return nil
}
