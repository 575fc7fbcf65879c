//go:build bench && linux

// Package claims measures the CSI driver in a new lab. It needs root.
package claims

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/test/bench/target"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

const claims, pods = 50, 10

// volumeFor describes a volume that Kubernetes binds to the claim with no provisioner. Nothing mounts it.
func volumeFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/nowhere"}},
		},
	}
}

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
	// A lab that stayed would slow the benchmarks that follow.
	defer func() { must(lab.Down(ctx)) }()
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
	bind := func(claim *corev1.PersistentVolumeClaim) float64 {
		time.Sleep(500 * time.Millisecond) // or this measures the controller manager's rate limit
		started := time.Now()
		must(r.Client.Create(ctx, claim))
		for change := range changes.ResultChan() {
			if seen, ok := change.Object.(*corev1.PersistentVolumeClaim); ok && seen.UID == claim.UID && seen.Status.Phase == corev1.ClaimBound {
				break
			}
		}
		return time.Since(started).Seconds()
	}
	var seconds, floors []float64
	var users []*corev1.Pod
	for i := range claims {
		claim, static := rig.NewClaim(fmt.Sprint("claim", i), "stowage.bench", "1Mi"), rig.NewClaim(fmt.Sprint("static", i), "", "1Mi")
		seconds = append(seconds, bind(claim))
		users = append(users, rig.NewPod(claim.Name, "n1", claim))
		must(r.Client.Create(ctx, volumeFor(static)))
		floors = append(floors, bind(static))
	}
	median := target.Median(seconds)
	target.Report(t, "claim to Bound, median seconds", median, median < 1, "under 1")
	target.Show("  against a volume that waits", median/target.Median(floors))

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
