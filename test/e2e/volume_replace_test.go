//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// awaitOperation waits until a pool's one unfinished operation is at a step with this prefix, or there is none.
func (u user) awaitOperation(pool, step string) {
	u.Helper()
	u.eventually(fmt.Sprintf("the operation on %s to reach %s", pool, step), func() error {
		var all v1alpha1.PoolOperationList
		u.must(u.rig.Client.List(u.Context(), &all))
		for _, op := range all.Items {
			if op.Spec.Pool == pool && !op.Finished() && !strings.HasPrefix(op.Status.Step, step) {
				return fmt.Errorf("it is at %s: %v", op.Status.Step, op.Status.Conditions)
			}
		}
		return nil
	})
}

func (u user) brickPodIDs(pool string) (ids []types.UID) {
	u.Helper()
	for index := range u.storagePool(pool).Spec.Bricks {
		pod := brickPod(pool, index)
		u.must(client.IgnoreNotFound(u.rig.Client.Get(u.Context(), client.ObjectKeyFromObject(pod), pod)))
		ids = append(ids, pod.UID)
	}
	return ids
}

// The operations run side by side, so that each kill of the operator meets all of them.
func TestBricksAreReplacedAddedAndRestartedUnderWriters(t *testing.T) {
	u := withoutCeph(t)
	const moved, emptied, raised = "moved", "emptied", "raised"
	pools, disk := []string{moved, emptied, raised}, u.plug("n3", 7)
	raisedPaths := onPaths(unique(raised), "n1", "n2", "n3")
	layouts := map[string][]string{
		moved:   append(onPaths(unique(moved), "n1", "n2", "n2"), "--type=Replica3", "--allow-shared-nodes"),
		emptied: append(onPaths(unique(emptied), "n1", "n2", "n3"), "--data=2", "--redundancy=1"),
		raised:  {raisedPaths[0]},
	}
	for _, pool := range pools {
		u.createPool(pool, append(layouts[pool], "--wait=false")...)
	}
	writers := map[string]writer{}
	for _, pool := range pools {
		writers[pool] = u.startWriter(u.consumer(pool+"-writer", "n2", u.claim(pool, "stowage."+pool, "1Gi")))
	}
	manifest := u.stowage("pool", "describe", moved, "-o", "yaml")

	u.Log("a live brick moves to a disk of another node, an emptied one is refilled, and one copy becomes three")
	u.refused("keeps one copy", "pool", "replace-brick", raised, "0", "--in-place", "--yes")
	u.refused("is not ok to stop", "host", "ok-to-stop", "n1")
	replace := []string{"pool", "replace-brick", moved, "2", "--device=n3:" + disk.Path, "--yes"}
	u.eventually("the new disk to be seen", func() error { _, err := u.try("", append(replace, "--dry-run")...); return err })
	u.stowage(replace...)
	u.stowage(append([]string{"pool", "expand", raised, "--type=Replica3", "--yes"}, raisedPaths[1:]...)...)
	u.shell(brickPod(emptied, 0), `rm -rf /storage/data/brick/* || true`) // the writer may refill a directory meanwhile
	u.contains(u.awaitBrick(emptied, 0, v1alpha1.BrickRefused).Message, "deleted behind Gluster's back")
	u.stowage("pool", "replace-brick", emptied, "0", "--in-place", "--yes")
	u.awaitOperation(emptied, "Healing")
	u.killOperator()
	u.awaitOperation(moved, v1alpha1.OperationDone)
	if _, err := u.try(manifest, "apply", "-f", "-"); err == nil || !strings.Contains(err.Error(), "bricks cannot be") {
		u.Errorf("applying the old manifest gave %v", err)
	}

	u.Log("every brick is restarted")
	before := u.brickPodIDs(moved)
	u.stowage("pool", "set", moved, "--restart-all")
	// A Disperse directory heals only while nothing is added to it.
	writers[emptied].goesOn()
	verifiers := map[string]func(*corev1.Pod){emptied: writers[emptied].finish()}
	u.eventually("the first brick to be restarted", func() error {
		if slices.Equal(u.brickPodIDs(moved), before) {
			return errors.New("it has not been")
		}
		return nil
	})
	u.killOperator()
	for _, pool := range pools {
		u.awaitOperation(pool, v1alpha1.OperationDone)
	}
	if slices.ContainsFunc(u.brickPodIDs(moved), func(id types.UID) bool { return slices.Contains(before, id) }) {
		u.Error("a brick was not restarted")
	}

	u.Log("every file is whole, also without a brick that it was refilled from")
	verifiers[moved], verifiers[raised] = writers[moved].finish(), writers[raised].finish()
	sources := map[string]int{moved: 0, emptied: 1, raised: 0}
	for pool, source := range sources {
		u.shell(brickPod(pool, source), `mv /storage/data /storage/away`)
	}
	for pool, source := range sources {
		u.awaitBrick(pool, source, v1alpha1.BrickRefused)
		verifiers[pool](writers[pool].pod)
		u.contains(u.shell(writers[pool].pod, `df --block-size=100M --output=size /data`), " 11\n")
	}
}

// That brick can write alone, so Jobs compare the file that is open with the other copy before it is retired.
func TestTheFirstBrickOfTwoIsReplacedUnderAnOpenFile(t *testing.T) {
	u := withoutCeph(t)
	const pool = "pair"
	paths := onPaths(unique(pool), "n1", "n2", "n3")
	pod := u.consumer(pool+"-writer", "n2", u.claim(pool, u.createPool(pool, paths[0], paths[1], "--type=Replica2"), "1Gi"))
	// dd ends when the set loses its quorum, and then counts the lines that were acknowledged.
	u.shell(pod, `(n=0; while printf '%08d\n' $((++n)); do sleep 0.05; done | dd of=/data/log bs=9 iflag=fullblock oflag=sync) </dev/null &>/tmp/dd &
until [ -s /data/log ]; do sleep 0.2; done`)
	u.stowage("pool", "replace-brick", pool, "0", paths[2], "--yes", "--wait")
	u.equal("n3", u.storagePool(pool).Spec.Bricks[0].Node)
	u.shell(pod, `lines=$(sed -n 's/+0 records out$//p' /tmp/dd); [ "$lines" -gt 0 ]; diff <(seq -f %08g "$lines") <(head -n "$lines" /data/log)`)
}
