package glustertest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/spread"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// AddSet starts and stamps the bricks of one more set, of which no client learns yet. It returns the set's number.
func (p *Pool) AddSet(t testing.TB) int {
	t.Helper()
	set, first := p.Object.Spec.Sets(), len(p.Bricks)
	p.Object.Spec.Bricks = append(p.Object.Spec.Bricks, make([]v1alpha1.Brick, p.Object.Spec.SetSize())...)
	p.Volume.Spec = p.Object.Spec
	for index := first; index < len(p.Object.Spec.Bricks); index++ {
		p.Bricks = append(p.Bricks, p.newBrick(t, index, ""))
	}
	p.PutSet(t, set, v1alpha1.SetNew)
	startBlank(t, p.Bricks[first:])
	return set
}

// PutSet publishes a set's state, and waits until these mounts, which come from Follow, have taken it up.
func (p *Pool) PutSet(t testing.TB, set int, state v1alpha1.SetState, mounts ...string) {
	t.Helper()
	p.Object.Status.PutSet(set, state)
	p.Volume.SetStates = p.Object.Status.SetStates
	p.Publish(t)
	for _, dir := range mounts {
		Eventually(t, "a mount to switch graphs", func() bool {
			text, _ := os.ReadFile(filepath.Join(dir, volfile.ShapeFile(p.Object.Name))) // it may be switching
			return volfile.ParseShape(text).Equal(volfile.ShapeOf(p.Object))
		})
	}
}

// Mover mounts the pool as an operation's Job does. From is the set to drain.
func (p *Pool) Mover(t testing.TB, work spread.Work, from int) *spread.Mover {
	t.Helper()
	task, seen := spread.NewTask(p.Object, work)
	task.From = from
	graph := p.Volume
	graph.SetStates = seen.Status.SetStates
	attach := func(text []byte) string {
		dir := tempDir(t)
		writeFiles(t, dir, map[string][]byte{volfile.ClientKey: text})
		root, err := TryMount(t, dir, p.Object.Name, spread.MountFlags()...)
		must(t, err)
		return root
	}
	mover := &spread.Mover{Task: task, Sets: map[int]string{}}
	for _, set := range volfile.ShapeOf(seen).Sets {
		mover.Sets[set] = attach(graph.Set(set, p.SecretDir))
	}
	must(t, mover.MatchRoots())
	mover.Root = attach(graph.Mover(p.SecretDir))
	return mover
}
