package takeover_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// withBricks has the two bricks of a lost cluster's pool, and has asked for their import in the wrong order.
func withBricks(t *testing.T) *world {
	t.Parallel()
	return newWorld(t).askForImport()
}

func (w *world) askForImport() *world {
	id := uuid.NewString()
	old := volfile.Volume{Name: w.name, ID: id, Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2, Bricks: make([]v1alpha1.Brick, 2)}}
	work := &v1alpha1.ImportPool{CreateClaims: true}
	for _, i := range []int{1, 0} {
		w.storage[w.path(i)] = &brick.Finding{VolumeID: id, Stamp: new(brick.NewConfig(old, i, "", "").Stamp)}
		work.Bricks = append(work.Bricks, v1alpha1.Brick{Node: fmt.Sprint("node-h", i), Path: w.path(i)})
	}
	w.begin(id, v1alpha1.PoolWork{Import: work})
	return w
}

func TestAnImportSurvivesADeathAfterEachWrite(t *testing.T) {
	w := withBricks(t)
	add := func(name, claim string, kind volume.Kind, state volume.State) {
		created := time.Unix(int64(len(w.volumes)), 0)
		w.volumes = append(w.volumes, volume.Record{Name: w.name + name, Claim: claim, Kind: kind, State: state, SizeBytes: 1 << 30, CreatedAt: created})
	}
	add("-older", w.name+"/home", volume.Directory, volume.Live)
	add("-home", w.name+"/home", volume.Directory, volume.Live)
	add("-archived", w.name+"/home", volume.Directory, volume.Archived)
	add("-raw", "elsewhere/db", volume.Block, volume.Live)
	add("-nobodys", "", volume.Directory, volume.Live)
	var pool v1alpha1.StoragePool
	var raw corev1.PersistentVolume
	w.react = func() {
		if pool = (v1alpha1.StoragePool{}); w.get(w.name, &pool) && pool.Annotations[v1alpha1.HoldVolumesAnnotation] == "" && !w.get(w.name+"-raw", &raw) {
			t.Fatal("the pool makes new volumes before its old ones have their PersistentVolumes")
		}
	}
	w.until("serves again")

	var claim corev1.PersistentVolumeClaim
	if w.get("home", &claim); claim.Spec.VolumeName != w.name+"-home" || pool.Spec.Bricks[0].Node != "node-h0" || len(pool.Annotations) > 0 {
		t.Errorf("the claim is %+v, and the pool %+v", claim.Spec, pool)
	}
	if spec := raw.Spec; *spec.VolumeMode != corev1.PersistentVolumeBlock || spec.ClaimRef.Name != "db" || spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
		t.Errorf("the raw volume is %+v", spec)
	}
	for _, name := range []string{"-older", "-archived", "-nobodys"} {
		if w.get(w.name+name, &corev1.PersistentVolume{}) {
			t.Errorf("%s has a PersistentVolume", name)
		}
	}
	for _, note := range []string{"has the newer volume", "names no claim", "the namespace elsewhere does not exist"} {
		if !strings.Contains(fmt.Sprint(w.op.Status.Notes), note) {
			t.Errorf("no %q in %q", note, w.op.Status.Notes)
		}
	}
}

func TestAnImportThatIsStoppedLeavesNoPool(t *testing.T) {
	w := withBricks(t)
	for visits := 0; !w.get(w.name, &v1alpha1.StoragePool{}); visits++ {
		if said := w.visit(); visits > 20 {
			t.Fatal(said)
		}
	}
	w.must(server.Client.Delete(t.Context(), w.op))
	if w.until("gone"); w.get(w.name, &v1alpha1.StoragePool{}) {
		t.Error("the pool is still there")
	}
}
