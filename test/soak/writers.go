//go:build linux

package soak

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/rig"
)

// Gluster heals file by file, so a new file for each write would make a long run ever slower.
const (
	blockSize     = 3000 // Most writes then start and end inside a page, and inside a Disperse stripe.
	blocksPerFile = 40
)

// userPatience is how long a user watches a pod's writes fail, once a fault is over, before replacing the pod.
const userPatience = 20 * time.Second

func (s *soak) startWriters(ctx context.Context) error {
	s.writers = []*writer{{
		name: "ceph", node: "n1", pod: client.ObjectKey{Namespace: rig.Namespace, Name: "toolbox"},
		program: func(series string) []string { return s.objects.Writer(series+"-", pause) },
	}}
	for _, v := range s.volumes {
		s.writers = append(s.writers, &writer{
			name: v.claim.Name, node: v.node, pod: client.ObjectKeyFromObject(v.claim), volume: v,
			program: func(series string) []string {
				return rig.FileWriter(path.Join(rig.DataPath, series), blockSize, blocksPerFile, pause)
			},
		})
	}
	if err := s.eachVolume(ctx, func(ctx context.Context, w *writer) error { return s.replacePod(ctx, w, w.node) }); err != nil {
		return err
	}
	for _, w := range s.writers {
		w.start(ctx, s.rig)
	}
	return s.awaitWrites(ctx, everyWriter)
}

func (s *soak) stopWriters(context.Context) error {
	for _, w := range s.writers {
		w.stop()
		s.takeFailures(w, "its stop")
		s.Logf("    %s: %d acknowledged writes", w.name, len(w.acks))
	}
	return nil
}

func (s *soak) eachVolume(ctx context.Context, do func(context.Context, *writer) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range s.writers {
		if w.volume != nil {
			group.Go(func() error { return do(ctx, w) })
		}
	}
	return group.Wait()
}

// poolWriterOn returns the writer with a volume on a node. Each node has one.
func (s *soak) poolWriterOn(node string) *writer {
	return s.writers[slices.IndexFunc(s.writers, func(w *writer) bool { return w.volume != nil && w.node == node })]
}

func (s *soak) replacePod(ctx context.Context, w *writer, node string) error {
	if err := s.kubectl(ctx, "delete", "pod", w.pod.Name, "--ignore-not-found"); err != nil {
		return err
	}
	return s.rig.StartPods(ctx, rig.NewPod(w.pod.Name, node, w.volume.claim))
}

// rescue does for a writer what the manual tells a user whose mount is lost.
func (s *soak) rescue(ctx context.Context, w *writer) error {
	w.fail("needed a new pod")
	defer w.fail(podGone) // Its patience starts anew.
	return s.replacePod(ctx, w, w.node)
}

func everyWriter(*writer) bool { return true }

func notOn(node string) func(*writer) bool { return func(w *writer) bool { return w.node != node } }

// awaitWrites waits until each chosen writer has made a new write.
func (s *soak) awaitWrites(ctx context.Context, chosen func(*writer) bool) error {
	since := time.Now()
	return s.await(ctx, "writes", func(context.Context) (err error) {
		for _, w := range s.writers {
			if chosen(w) {
				err = errors.Join(err, w.wroteSince(since))
			}
		}
		return err
	})
}

// recoverWriters waits until all write again, and rescues one whose mount stays broken.
func (s *soak) recoverWriters(ctx context.Context) error {
	since := time.Now()
	return s.await(ctx, "writes after the fault", func(ctx context.Context) (err error) {
		for _, w := range s.writers {
			if w.volume != nil && w.failingFor(since) > userPatience {
				err = errors.Join(err, s.rescue(ctx, w))
			}
			err = errors.Join(err, w.wroteSince(since))
		}
		return err
	})
}

// checkFiles reads back what a writer had acknowledged, from the folder root of a pod.
func (s *soak) checkFiles(ctx context.Context, pod client.ObjectKey, root string, written series) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	cmd := s.rig.Kubectl(ctx, append([]string{"exec", "--stdin", "--namespace", pod.Namespace, pod.Name, "--"},
		rig.FileChecker(path.Join(root, written.name), len(written.lines))...)...)
	cmd.Stdin = strings.NewReader(strings.Join(written.lines[written.checked:], "\n") + "\n")
	_, err := rig.Output(cmd)
	return err
}

func (s *soak) checkNewFiles(ctx context.Context) error {
	return s.eachVolume(ctx, func(ctx context.Context, w *writer) (err error) {
		for _, written := range w.record() {
			if written.checked < len(written.lines) {
				err = errors.Join(err, s.checkFiles(ctx, w.pod, rig.DataPath, written))
			}
		}
		return err
	})
}

func (s *soak) checkAllFiles(ctx context.Context, w *writer, pod client.ObjectKey, root string) (err error) {
	for _, written := range w.record() {
		written.checked = 0
		err = errors.Join(err, s.checkFiles(ctx, pod, root, written))
	}
	return err
}
