//go:build bench && linux

package pool

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"github.com/stowage-dev/stowage/internal/gluster/csi/node"
	"github.com/stowage-dev/stowage/internal/gluster/mount"
	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/glustertest"
)

// One round of fio differs from the next by far more than the target allows, so it takes many short ones.
const fioRounds, smallFileRounds = 41, 7

// publish returns a directory volume as a pod gets it.
func publish(t *testing.T, pool *glustertest.Pool) string {
	client, _ := serve(t, pool)
	made, err := client.CreateVolume(t.Context(), request("v", 1<<30))
	must(t, err)
	kubelet, err := os.MkdirTemp("", "")
	must(t, err)
	plugin := &node.Service{Node: "node", Dirs: node.Dirs{Kubelet: kubelet}}
	holder := mount.Client{Pool: pool.Object.Name, SecretDir: pool.SecretDir, Point: plugin.Dirs.PoolMount(pool.Object.Name), Flags: []string{"--log-level=ERROR"}}
	go func() { _ = holder.Keep(t.Context()) }()
	path := kubelet + "/pod"
	_, err = plugin.NodePublishVolume(t.Context(), &csi.NodePublishVolumeRequest{
		VolumeId: made.Volume.VolumeId, VolumeContext: made.Volume.VolumeContext, TargetPath: path, VolumeCapability: writer,
	})
	must(t, err)
	t.Cleanup(func() { must(t, mount.Detach(path)) })
	return path
}

// fio returns MiB per second.
func fio(ctx context.Context, dir string, args ...string) (float64, error) {
	common := []string{"--name=job", "--directory=" + dir, "--size=32M", "--runtime=300ms", "--time_based", "--end_fsync=1", "--fallocate=none", "--output-format=json"}
	text, err := exec.CommandContext(ctx, "fio", append(common, args...)...).Output()
	if err != nil {
		return 0, fmt.Errorf("fio: %w", err)
	}
	var result struct {
		Jobs [1]struct{ Read, Write struct{ BW float64 } }
	}
	err = json.Unmarshal(text, &result)
	return (result.Jobs[0].Read.BW + result.Jobs[0].Write.BW) / 1024, err
}

func TestFioThroughAVolume(t *testing.T) {
	pool := replica3(t, nil)
	dirs := [2]string{publish(t, pool), pool.Mount(t) + "/by-hand"}
	must(t, os.Mkdir(dirs[1], 0o700))
	for _, job := range [][2]string{{"write", "1M"}, {"read", "1M"}, {"randwrite", "4k"}, {"randread", "4k"}} {
		var ours, shares []float64
		for round := range fioRounds {
			var speeds [2]float64
			for _, side := range []int{round % 2, 1 - round%2} {
				var err error
				speeds[side], err = fio(t.Context(), dirs[side], "--rw="+job[0], "--bs="+job[1])
				must(t, err)
			}
			ours, shares = append(ours, speeds[0]), append(shares, 100*speeds[0]/speeds[1])
		}
		what, share := "fio "+job[0]+" "+job[1], target.Median(shares)
		target.Show(what+", MiB/s", target.Median(ours))
		target.Report(t, what+", % of by hand", share, share >= 95, "at least 95")
	}
}

// smallFileTuning is what docs/how-to/volumes.md recommends.
var smallFileTuning = map[string]string{
	"performance.open-behind": "on", "performance.quick-read": "on", "performance.stat-prefetch": "on", "performance.readdir-ahead": "on",
}

func TestSmallFileTuning(t *testing.T) {
	const files = 300
	data := make([]byte, 4096)
	each := func(dir string, do func(path string) error) error {
		for i := range files {
			if err := do(fmt.Sprint(dir, "/", i)); err != nil {
				return err
			}
		}
		return nil
	}
	phases := []struct {
		name string
		run  func(dir string) error
	}{
		{"create", func(dir string) error {
			return each(dir, func(path string) error { return os.WriteFile(path, data, 0o600) })
		}},
		{"read", func(dir string) error {
			return each(dir, func(path string) error { _, err := os.ReadFile(path); return err })
		}},
		{"list", func(dir string) error {
			return filepath.Walk(dir, func(_ string, _ fs.FileInfo, err error) error { return err })
		}},
	}
	volumes := [2]string{publish(t, replica3(t, nil)), publish(t, replica3(t, smallFileTuning))}
	rates := make([][2][]float64, len(phases))
	for round := range smallFileRounds {
		for i, phase := range phases {
			time.Sleep(2 * time.Second) // outlasts every cache's timeout
			for side, root := range volumes {
				dir := fmt.Sprint(root, "/", round)
				must(t, os.MkdirAll(dir, 0o700))
				started := time.Now()
				must(t, phase.run(dir))
				rates[i][side] = append(rates[i][side], files/time.Since(started).Seconds())
			}
		}
	}
	for i, phase := range phases {
		plain := target.Median(rates[i][0])
		target.Show("small files, "+phase.name+", per second", plain)
		target.Show("  tuned, times that", target.Median(rates[i][1])/plain)
	}
}
