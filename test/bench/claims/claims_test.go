//go:build bench && linux

// Package claims measures the CSI driver in a new lab. It needs root.
package claims

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

const claims, pods = 50, 10

func TestClaimsAndTheNodePlugin(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	release, err := lab.Reserve(ctx)
	must(err)
	defer release()
	r, err := rig.Fresh(ctx)
	must(err)
	must(r.LoadStowage(ctx))
	create := []string{"pool", "create", "bench", "--type=Replica3", "--wait"}
	for _, node := range r.Nodes() {
		create = append(create, "--path="+node+":/var/lib/bricks/bench")
	}
	for _, args := range [][]string{rig.InstallArgs, create} {
		_, err := rig.Output(r.Stowage(ctx, args...))
		must(err)
	}
	must(r.CreateClaim(ctx, rig.NewClaim("first", "stowage.bench", "1Mi")))

	changes, err := r.Client.Watch(ctx, &corev1.PersistentVolumeClaimList{}, client.InNamespace("default"))
	must(err)
	defer changes.Stop()
	var seconds []float64
	var users []*corev1.Pod
	for i := range claims {
		claim, started := rig.NewClaim(fmt.Sprint("claim", i), "stowage.bench", "1Mi"), time.Now()
		must(r.Client.Create(ctx, claim))
		for change := range changes.ResultChan() {
			if seen, ok := change.Object.(*corev1.PersistentVolumeClaim); ok && seen.UID == claim.UID && seen.Status.Phase == corev1.ClaimBound {
				break
			}
		}
		seconds = append(seconds, time.Since(started).Seconds())
		users = append(users, rig.NewPod(claim.Name, "n1", claim))
		time.Sleep(500 * time.Millisecond) // or this measures the controller manager's rate limit
	}
	median := target.Median(seconds)
	target.Report(t, "claim to Bound, median seconds", median, median < 1, "under 1")

	must(r.StartPods(ctx, users[:pods]...))
	pid, err := r.Exec(ctx, "n1", "pgrep", "-f", "^/stowage csi node-plugin")
	must(err)
	status, err := r.Exec(ctx, "n1", "grep", "VmRSS", "/proc/"+strings.TrimSpace(pid)+"/status")
	must(err)
	var kibibytes float64
	_, err = fmt.Sscanf(status, "VmRSS: %f", &kibibytes)
	must(err)
	target.Report(t, "node plugin, resident MiB", kibibytes/1024, kibibytes/1024 < 40, "under 40")
}
