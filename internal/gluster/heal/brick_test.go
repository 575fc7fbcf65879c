//go:build e2e && linux

package heal_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
	"github.com/stowage-dev/stowage/internal/gluster/pooltask"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestMain(m *testing.M) { glustertest.Main(m) }

var must = expect.NoError

// side mounts the pool without quorum, as Kadalu's Replica2 is, and out of reach of some bricks.
func side(t *testing.T, pool *glustertest.Pool, lost ...int) string {
	graph, dir := pool.Volume, t.TempDir()
	graph.Endpoints = maps.Clone(graph.Endpoints)
	for _, index := range lost {
		graph.Endpoints[index] = volfile.Endpoint{Address: "127.0.0.1", Port: 1}
	}
	text := strings.ReplaceAll(string(graph.Client(dir)), "quorum-type auto", "quorum-type none")
	must(t, os.WriteFile(filepath.Join(dir, volfile.ClientKey), []byte(text), 0o600))
	root, err := glustertest.TryMount(t, dir, pool.Object.Name)
	must(t, err)
	return root
}

func TestEachSortOfSplitBrainIsFoundAndSettled(t *testing.T) {
	for kind, bricks := range map[v1alpha1.PoolType][]int{v1alpha1.PoolReplica2: {0, 1}, v1alpha1.PoolReplica3: {0, 1, 2}} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			settle(t, glustertest.NewPool(t, v1alpha1.StoragePoolSpec{
				Type: kind, Bricks: make([]v1alpha1.Brick, len(bricks)), Options: map[string]string{"cluster.heal-timeout": "3600"},
			}), bricks)
		})
	}
}

const odd = "/dir/odd <&>\n\x01 name"

// The first side writes the most, and the last writes last.
var texts = []string{"the longest text", "a text", "text"}

func split(t *testing.T, pool *glustertest.Pool, bricks []int) {
	whole := pool.Mount(t)
	must(t, errors.Join(os.Mkdir(whole+"/dir", 0o755), os.Mkdir(whole+"/other", 0o755)))
	for _, name := range []string{"/bigger", "/later", "/mode", "/behind", odd} {
		must(t, os.WriteFile(whole+name, []byte("first"), 0o644))
	}
	for _, index := range bricks {
		root := side(t, pool, slices.Delete(slices.Clone(bricks), index, index+1)...)
		for _, name := range []string{"/bigger", "/later", odd, "/dir/made"} {
			must(t, os.WriteFile(root+name, []byte(texts[index]), 0o644))
		}
		must(t, errors.Join(os.Chmod(root+"/mode", os.FileMode(0o600+index)), os.Mkdir(root+"/other/tree", 0o755)))
		if index == 0 {
			must(t, os.WriteFile(root+"/behind", []byte("second"), 0o644))
		}
	}
}

// freezeHealers holds back the sweep with which a heal daemon starts. On a
// busy machine that comes late enough to heal one side's writes before the next.
func freezeHealers(t *testing.T, pool *glustertest.Pool) (thaw func()) {
	var healers []int
	for _, b := range pool.Bricks {
		healer := 0
		glustertest.Eventually(t, "the heal daemon", func() bool { healer = b.Child("glusterfs"); return healer > 0 })
		must(t, syscall.Kill(healer, syscall.SIGSTOP))
		healers = append(healers, healer)
	}
	return func() {
		for _, healer := range healers {
			must(t, syscall.Kill(healer, syscall.SIGCONT))
		}
	}
}

func settle(t *testing.T, pool *glustertest.Pool, bricks []int) {
	thaw := freezeHealers(t, pool)
	split(t, pool, bricks)
	ask := pooltask.Ask(func(ctx context.Context, index int, request pooltask.Request) (pooltask.Answer, error) {
		return request.Answer(ctx, pool.Bricks[index].SecretDir())
	})
	found, want := map[string]pooltask.Finding{}, []string{"/bigger", "/dir/made", odd, "/later", "/mode", "/other/tree"}
	glustertest.Eventually(t, "the split brains to show", func() bool {
		findings, _, err := ask.Survey(t.Context(), bricks)
		must(t, err)
		var names []string
		for _, finding := range findings {
			if found[finding.Path] = finding; finding.Split {
				names = append(names, finding.Path)
			}
		}
		return slices.Equal(names, want)
	})
	if answer, err := ask(t.Context(), 1, pooltask.Request{Keep: new(found["/behind"].File)}); !heal.NotSplit(answer.Refusal) {
		t.Errorf("keeping the stale copy of a file that is only behind gave %q (error %v)", answer.Refusal, err)
	}
	if _, err := (heal.Policy{Rule: heal.SourceBrick}).Choose(found["/other/tree"].Copies); err == nil {
		t.Error("one of two directories may be erased")
	}
	source := heal.Policy{Rule: heal.SourceBrick, Brick: 1}
	for name, policy := range map[string]heal.Policy{
		"/bigger": {Rule: heal.BiggerFile}, "/later": {Rule: heal.LatestMtime}, "/mode": source, odd: source, "/dir/made": source,
	} {
		keep, err := policy.Choose(found[name].Copies)
		must(t, err)
		if answer, err := ask(t.Context(), int(keep), pooltask.Request{Keep: new(found[name].File)}); err != nil || answer.Refusal != "" {
			t.Errorf("resolving %q gave %q (error %v)", name, answer.Refusal, err)
		}
	}
	thaw()
	for _, b := range pool.Bricks {
		must(t, b.Order(brick.OrderHeal))
	}
	glustertest.Eventually(t, "all but the two directories to heal", func() bool {
		findings, _, err := ask.Survey(t.Context(), bricks)
		return err == nil && !slices.ContainsFunc(findings, func(f pooltask.Finding) bool { return !strings.HasPrefix(f.Path, "/other") })
	})
	root := pool.Mount(t)
	for name, want := range map[string]string{"/bigger": texts[0], "/later": texts[len(bricks)-1], odd: texts[1], "/dir/made": texts[1], "/behind": "second"} {
		if got, err := os.ReadFile(root + name); err != nil || string(got) != want {
			t.Errorf("%q holds %q (error %v), want %q", name, got, err, want)
		}
	}
	if info, err := os.Stat(root + "/mode"); err != nil || info.Mode() != 0o601 {
		t.Errorf("the mode was not settled: %v, %v", info, err)
	}
}
