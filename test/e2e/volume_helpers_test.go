//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/rig"
)

// brickDir is on a file system of the nodes that has trusted attributes.
const brickDir = "/var/lib/bricks"

// withoutCeph returns a lab with Stowage alone, since these tests kill and drain nodes.
// Their files sort after those that need Ceph, so that it is not built twice.
func withoutCeph(t *testing.T) user {
	t.Helper()
	if shared != nil && reached > installed {
		return fresh(t, installed)
	}
	return atLeast(t, installed)
}

// onPaths gives the flags for a directory brick on each of these nodes.
func onPaths(pool string, nodes ...string) (flags []string) {
	for i, node := range nodes {
		flags = append(flags, fmt.Sprintf("--path=%s:%s/%s-%d", node, brickDir, pool, i))
	}
	return flags
}

// unique gives a name a random ending, since a brick's directory can be stamped only once.
func unique(name string) string { return name + "-" + strings.ToLower(rand.Text()[:6]) }

// createPool makes a pool, waits until it is healthy, and returns its class.
// When the test ends it goes, after the claims and pods that were made later.
func (u user) createPool(name string, flags ...string) (class string) {
	u.Helper()
	u.Cleanup(func() { u.discard(&v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: name}}) })
	u.stowage(append([]string{"pool", "create", name, "--wait"}, flags...)...)
	return "stowage." + name
}

// replica3 is createPool with a directory on each node.
func (u user) replica3(name string, flags ...string) (class string) {
	u.Helper()
	return u.createPool(name, slices.Concat([]string{"--type=Replica3"}, onPaths(name, "n1", "n2", "n3"), flags)...)
}

// discard deletes an object at a test's end, without waiting. A failed test's objects stay to be looked at.
func (u user) discard(object client.Object) {
	if u.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := u.rig.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
		u.Error(err)
	}
}

// claim makes a ReadWriteMany claim, as edits change it, and waits until it is bound.
func (u user) claim(name, class, size string, edits ...func(*corev1.PersistentVolumeClaim)) *corev1.PersistentVolumeClaim {
	u.Helper()
	claim := rig.NewClaim(name, class, size)
	for _, edit := range edits {
		edit(claim)
	}
	u.Cleanup(func() { u.discard(claim) })
	u.must(u.rig.CreateClaim(u.Context(), claim))
	return claim
}

// consumer starts a pod that has the claim at /data.
func (u user) consumer(name, node string, claim *corev1.PersistentVolumeClaim, edits ...func(*corev1.Pod)) *corev1.Pod {
	u.Helper()
	pod := rig.NewPod(name, node, claim)
	for _, edit := range edits {
		edit(pod)
	}
	u.Cleanup(func() { u.discard(pod) })
	u.must(u.rig.StartPods(u.Context(), pod))
	return pod
}

// shell runs a script in a pod. It must succeed.
func (u user) shell(pod *corev1.Pod, script string, args ...string) string {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), rig.Patience)
	defer cancel()
	out, err := u.rig.Shell(ctx, pod, script, args...)
	u.must(err)
	return out
}

// remove deletes objects, and waits until they are gone.
func (u user) remove(objects ...client.Object) {
	u.Helper()
	for _, object := range objects {
		u.must(client.IgnoreNotFound(u.rig.Client.Delete(u.Context(), object)))
	}
	for _, object := range objects {
		u.eventually(object.GetName()+" to go", func() error {
			err := u.rig.Client.Get(u.Context(), client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
			if apierrors.IsNotFound(err) {
				return nil
			}
			return fmt.Errorf("it is still there (%w)", err)
		})
	}
}

func (u user) awaitShell(what string, pod *corev1.Pod, script string, args ...string) {
	u.Helper()
	u.eventually(what, func() error {
		_, err := u.rig.Shell(u.Context(), pod, script, args...)
		return err
	})
}

func (u user) storagePool(name string) *v1alpha1.StoragePool {
	u.Helper()
	var pool v1alpha1.StoragePool
	u.must(u.rig.Client.Get(u.Context(), client.ObjectKey{Name: name}, &pool))
	return &pool
}

// awaitBrick waits for a brick's state, and returns its status.
func (u user) awaitBrick(pool string, index int, state v1alpha1.BrickState) (status v1alpha1.BrickStatus) {
	u.Helper()
	u.eventually(fmt.Sprintf("brick %d of %s to be %s", index, pool, state), func() error {
		if bricks := u.storagePool(pool).Status.Bricks; index < len(bricks) {
			status = bricks[index]
		}
		if status.State != state {
			return fmt.Errorf("it is %s: %s", status.State, status.Message)
		}
		return nil
	})
	return status
}

// awaitHealed waits until, at a fresh look, every brick is up with nothing to heal.
func (u user) awaitHealed(pool string) {
	u.Helper()
	u.stowage("pool", "heal", pool, "--wait")
}

// A writer keeps writing to a pod's volume, and knows what was acknowledged.
type writer struct {
	u   user
	pod *corev1.Pod
}

func (u user) startWriter(pod *corev1.Pod) writer {
	u.Helper()
	u.shell(pod, `rm -f /tmp/{stop,ended}; : >/tmp/acknowledged
(set +e; "$@" < <(until [ -e /tmp/stop ]; do sleep 0.2; done) >>/tmp/acknowledged; echo $? >/tmp/ended) </dev/null &>/tmp/errors &`,
		rig.FileWriter(rig.DataPath, 64<<10, 1, 200*time.Millisecond)...)
	w := writer{u, pod}
	w.goesOn()
	return w
}

func (w writer) acknowledged() int {
	w.u.Helper()
	return strings.Count(w.u.shell(w.pod, `[ ! -e /tmp/ended ] || { cat /tmp/errors >&2; exit 1; }; cat /tmp/acknowledged`), "\n")
}

// goesOn waits for more writes to be acknowledged, and fails if the writer has met an error.
func (w writer) goesOn() {
	w.u.Helper()
	want := w.acknowledged() + 3
	w.u.eventually("more writes", func() error {
		if have := w.acknowledged(); have < want {
			return fmt.Errorf("%d of %d are acknowledged", have, want)
		}
		return nil
	})
}

// finish stops the writer, which must have met no error, and returns what checks its files through a pod.
func (w writer) finish() (verify func(reader *corev1.Pod)) {
	w.u.Helper()
	sums := w.u.shell(w.pod, `touch /tmp/stop; until [ -s /tmp/ended ]; do sleep 0.2; done
[ "$(</tmp/ended)" = 0 ] || { cat /tmp/errors >&2; exit 1; }; cat /tmp/acknowledged`)
	count := strings.Count(sums, "\n")
	return func(reader *corev1.Pod) {
		w.u.Helper()
		w.u.shell(reader, `printf %s "$1" | "${@:3}"; [ "$(wc -l </data/journal)" = "$2" ]`,
			append([]string{sums, fmt.Sprint(count)}, rig.FileChecker(rig.DataPath, count)...)...)
	}
}
