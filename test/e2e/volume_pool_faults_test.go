//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func brickPod(pool string, index int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: fmt.Sprintf("brick-%s-%d-0", pool, index)}}
}

// signalBrick signals glusterfsd in the pod of a directory brick, which sees only its own processes.
func (u user) signalBrick(pool string, index int, signal string) {
	u.Helper()
	u.shell(brickPod(pool, index), `kill -"$1" "$(grep -lx glusterfsd /proc/[0-9]*/comm | cut -d/ -f3)"`, signal)
}

func (u user) evict(pod *corev1.Pod) error {
	return u.rig.Client.SubResource("eviction").Create(u.Context(), pod, &policyv1.Eviction{})
}

func TestAWriterOutlivesFaultsOfItsPool(t *testing.T) {
	u := withoutCeph(t)
	const pool = "faults"
	claim := u.claim(pool, u.replica3(pool), "1Gi")
	w := u.startWriter(u.consumer("faults-writer", "n1", claim))
	mended := func() {
		u.Helper()
		w.goesOn()
		u.awaitHealed(pool)
	}

	u.Log("a brick's server is killed")
	u.signalBrick(pool, 0, "KILL")
	mended()

	u.Log("a brick is frozen, and no other may be evicted meanwhile")
	u.signalBrick(pool, 1, "STOP")
	u.awaitBrick(pool, 1, v1alpha1.BrickDown)
	w.goesOn()
	if err := u.evict(brickPod(pool, 2)); !apierrors.IsTooManyRequests(err) {
		u.Fatalf("evicting a second brick gave %v, want a refusal", err)
	}
	u.signalBrick(pool, 1, "CONT")
	mended()

	u.Log("a brick's pod is replaced, and finds its directory empty")
	dir := brickDir + "/" + pool + "-2"
	u.onNode("n3", "mv", dir, dir+".away") // the running pod keeps what it has mounted
	u.eventually("the healthy set to allow an eviction", func() error { return u.evict(brickPod(pool, 2)) })
	u.contains(u.awaitBrick(pool, 2, v1alpha1.BrickRefused).Message, "empty but held data")
	w.goesOn()
	u.onNode("n3", "mv", dir+".away/data", dir)
	u.awaitBrick(pool, 2, v1alpha1.BrickUp)
	mended()

	u.Log("a node is lost")
	u.must(u.rig.KillNode(u.Context(), "n2"))
	w.goesOn()
	w.goesOn()
	u.must(u.rig.StartNode(u.Context(), "n2"))
	mended()
	verify := w.finish()
	verify(u.consumer("faults-reader", "n3", claim))

	u.Log("every node loses power")
	for _, change := range []func(context.Context, string) error{u.rig.KillNode, u.rig.StartNode} {
		for _, node := range u.rig.Nodes() {
			u.must(change(u.Context(), node))
		}
	}
	u.awaitHealed(pool)
	verify(u.consumer("faults-later", "n2", claim))
}
