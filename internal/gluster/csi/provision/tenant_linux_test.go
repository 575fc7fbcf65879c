package provision

import (
	"context"
	"strings"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stowage-dev/stowage/internal/gluster/csi/controller"
)

// The API server drops such a reference unless a feature gate is on.
func TestAClaimOfAnotherNamespaceCannotBeCloned(t *testing.T) {
	owner, _ := newWorld(t).bound("owner")
	w := newWorld(t)
	clone := w.claim("clone")
	for _, ref := range []corev1.TypedObjectReference{
		{Name: owner.Name, Namespace: &owner.Namespace}, {Name: owner.Name}, {Name: "../../" + owner.Namespace + "/persistentvolumeclaims/" + owner.Name},
	} {
		ref.Kind, clone.Spec.DataSourceRef = "PersistentVolumeClaim", &ref
		if source, err := w.provisioner.sourceOf(t.Context(), clone); err == nil {
			t.Errorf("%+v leads to volume %s", ref, source)
		}
	}
}

func TestAClaimThatOnlyNamesAnothersVolumeCannotGrowIt(t *testing.T) {
	w := newWorld(t)
	_, pv := w.bound("owner")
	other := w.claim("other")
	other.Spec.VolumeName = pv.Name
	w.must(server.Client.Update(t.Context(), other))
	other.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: storage(1)}
	w.must(server.Client.Status().Update(t.Context(), other))
	other.Spec.Resources.Requests = storage(5 << 20)
	w.must(server.Client.Update(t.Context(), other))
	if w.pass(w.provisioner.resize, other); w.sizes[pv.Spec.CSI.VolumeHandle] != 1<<20 {
		t.Errorf("the pools have %v", w.sizes)
	}
}

// forgeIntent makes a claim that bears the provisioner's own marks.
func (w *world) forgeIntent(name, pool string) *corev1.PersistentVolumeClaim {
	claim := w.claim(name)
	claim.Annotations[intent] = pool
	controllerutil.AddFinalizer(claim, intent)
	w.must(server.Client.Update(w.Context(), claim))
	return claim
}

func TestAForgedIntentErasesNoOtherVolume(t *testing.T) {
	w := newWorld(t)
	_, pv := w.bound("owner")
	handle := pv.Spec.CSI.VolumeHandle
	pool, _, _ := strings.Cut(handle, "/")
	for name, forged := range map[string]string{"pool": pool, "handle": handle, "path": handle + "/..", "nul": handle + "\x00"} {
		claim := w.forgeIntent(name, forged)
		claim.Spec.VolumeName = pv.Name
		w.must(server.Client.Update(t.Context(), claim))
		w.remove(claim)
		if w.pass(w.provisioner.provision, claim); w.sizes[handle] == 0 || w.exists(claim) {
			t.Fatalf("after the intent %q, the pools have %v, and the claim %v", forged, w.sizes, claim.Finalizers)
		}
	}
}

// spy keeps the last request to make a volume.
type spy struct {
	volumes
	asked *csi.CreateVolumeRequest
}

func (s *spy) CreateVolume(ctx context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	s.asked = request
	return s.volumes.CreateVolume(ctx, request)
}

func TestAForgedIntentDoesNotPassForTheClassNamingAPool(t *testing.T) {
	w := newWorld(t)
	service := &spy{volumes: w}
	w.provisioner.service = service
	if w.pass(w.provisioner.provision, w.forgeIntent("claim", "pool0")); service.asked.GetParameters()[controller.UnnamedPoolParameter] == "" {
		t.Errorf("the service was asked with %v", service.asked.GetParameters())
	}
}
