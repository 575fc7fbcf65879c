//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// awaitSaid waits until an unfinished operation of a pool says something.
func (u user) awaitSaid(pool, text string) {
	u.Helper()
	u.eventually(fmt.Sprintf("the operation on %s to say %q", pool, text), func() error {
		var all v1alpha1.PoolOperationList
		u.must(u.rig.Client.List(u.Context(), &all))
		open := slices.DeleteFunc(all.Items, func(op v1alpha1.PoolOperation) bool { return op.Spec.Pool != pool || op.Finished() })
		if len(open) == 0 {
			return fmt.Errorf("there is none")
		} else if said := fmt.Sprint(open[0].Status.Conditions); !strings.Contains(said, text) {
			return fmt.Errorf("at %s it says %s", open[0].Status.Step, said)
		}
		return nil
	})
}

// The pools run side by side, so that each kill of the operator meets both.
func TestAPoolGrowsAndShrinksUnderWriters(t *testing.T) {
	u := withoutCeph(t)
	copied, single := unique("grown"), unique("grown-tls")
	disk := u.plug("n2", 6)
	u.replica3(copied, "--wait=false")
	u.createPool(single, append(onPaths(single, "n1"), "--tls", "--wait=false")...)
	pools, claims, writers := []string{copied, single}, map[string]*corev1.PersistentVolumeClaim{}, map[string]writer{}
	for _, pool := range pools {
		claims[pool] = u.claim(pool, "stowage."+pool, "1Gi")
		writers[pool] = u.startWriter(u.consumer(pool+"-writer", "n2", claims[pool]))
	}

	u.Log("a set is added to each")
	u.refused("nowhere to go", "pool", "remove-set", pools[0], "0", "--yes")
	u.refused("make no whole sets", append([]string{"pool", "expand", pools[0]}, onPaths(pools[0]+"-new", "n1", "n2")...)...)
	onDisk := []string{"pool", "expand", pools[1], "--device=n2:" + disk.Path, "--yes"}
	u.eventually("the new disk to be seen", func() error { _, err := u.try("", append(onDisk, "--dry-run")...); return err })
	u.stowage(onDisk...)
	u.stowage(append([]string{"pool", "expand", pools[0], "--rebalance"}, onPaths(pools[0]+"-new", "n1", "n2", "n3")...)...)
	u.awaitSaid(pools[0], "Job")
	u.killOperator()
	for _, pool := range pools {
		u.awaitOperation(pool, v1alpha1.OperationDone)
		writers[pool].goesOn()
		u.contains(u.shell(writers[pool].pod, `df --block-size=100M --output=size /data`), " 11\n")
	}
	u.shell(brickPod(pools[0], 3), `test -s "$(ls /storage/data/brick/volumes/*/data/file-? | head -1)"`)

	u.Log("the first set of each is drained, but for the file that a writer keeps open")
	for _, pool := range pools {
		u.stowage("pool", "remove-set", pool, "0", "--yes")
	}
	verify := map[string]func(*corev1.Pod){}
	for i, pool := range pools {
		u.awaitSaid(pool, `journal" of claim `+claims[pool].Namespace+"/"+pool+" is open")
		if i == 0 {
			u.killOperator()
		}
		writers[pool].goesOn()
		verify[pool] = writers[pool].finish()
	}

	u.Log("every file is whole on the new sets, and the old storage is still there")
	for _, pool := range pools {
		u.awaitOperation(pool, v1alpha1.OperationDone)
		u.awaitBrick(pool, 0, v1alpha1.BrickRemoved)
		u.onNode("n1", "test", "-d", brickDir+"/"+pool+"-0/data/brick/volumes")
		verify[pool](writers[pool].pod)
		u.contains(u.shell(writers[pool].pod, `df --block-size=100M --output=size /data`), " 11\n")
		u.claim(pool+"-later", "stowage."+pool, "100Mi")
	}
	verify[pools[0]](u.consumer(pools[0]+"-reader", "n3", claims[pools[0]]))
}

func TestASplitBrainIsListedAndResolved(t *testing.T) {
	u := withoutCeph(t)
	pool := unique("split")
	claim := u.claim(pool, u.createPool(pool, append(onPaths(pool, "n1", "n2"), "--type=Replica2")...), "1Gi")
	w := u.startWriter(u.consumer(pool+"-writer", "n2", claim))
	u.shell(w.pod, `echo first >/data/orders`)
	// Quorum prevents this, so each brick is given what it would hold after a partition without.
	for index, text := range []string{"the longer text", "later"} {
		u.shell(brickPod(pool, index), `cd /storage/data/brick/volumes/*/data; echo "$1" >orders`, text)
	}
	u.signalBrick(pool, 1, "STOP") // so that no heal comes between the two blames
	for _, index := range []int{1, 0} {
		u.shell(brickPod(pool, index), `cd /storage/data/brick; file=$(echo volumes/*/data/orders); index=.glusterfs/indices/xattrop
setfattr -n "trusted.afr.$1" -v 0x000000010000000000000000 "$file"
id=$(getfattr -n trusted.gfid -e hex "$file" | sed -nE 's/.*=0x(.{8})(.{4})(.{4})(.{4})/\1-\2-\3-\4-/p'); touch "$index/$id"`, fmt.Sprintf("%s-client-%d", pool, 1-index))
	}
	u.signalBrick(pool, 1, "CONT")

	u.eventually("the split brain to be listed", func() error {
		if listing := u.stowage("pool", "heal", pool); !strings.Contains(listing, "split brain") {
			return fmt.Errorf("the listing is:\n%s", listing)
		}
		return nil
	})
	u.contains(u.stowage("pool", "heal", pool, "-o", "json"), claim.Namespace+"/"+pool, "/data/orders")
	resolve := []string{"pool", "heal", pool, "--resolve=bigger-file", "--claim=" + claim.Namespace + "/" + pool}
	u.contains(u.stowage(append(resolve, "--dry-run")...), "keep      brick 0: 16", "overwrite brick 1: 6")
	u.refused("--yes", resolve...)
	u.stowage(append(resolve, "--yes")...)
	u.killOperator()
	u.awaitOperation(pool, v1alpha1.OperationDone)
	u.contains(u.shell(brickPod(pool, 1), `cat /storage/data/brick/volumes/*/data/orders`), "the longer text")
	u.contains(u.shell(w.pod, `cat /data/orders`), "the longer text")
	w.finish()(w.pod)
}
