package provision

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/faults"
)

// stage is a world in which Kubernetes' own volume controllers move by themselves.
type stage struct {
	*world
	run *faults.Run
}

// sweep installs the provisioner's rights before the first run, which would delete them at its end.
func sweep(t *testing.T, story func(stage)) {
	rights := AccountClient(t, server, settings.Default().ServiceAccounts.Provisioner)
	faults.Sweep(t, server, func(r *faults.Run) { story(newStage(r, rights)) })
}

func newStage(r *faults.Run, rights client.WithWatch) stage {
	s := stage{newWorld(r.T), r}
	r.Start(faults.Cast{
		Client: rights, Process: &s.process,
		Register: func(mgr manager.Manager, live client.Client) error {
			return (&provisioner{live: live, service: s.world}).register(mgr)
		},
		Move: s.move, Always: s.neitherLosesNorLeaks, Outcome: s.outcome,
		MayChange: map[string][]string{"PersistentVolumeClaim": {"metadata.finalizers", "metadata.annotations." + intent, "status.capacity"}},
	})
	return s
}

func (s stage) objects() ([]corev1.PersistentVolumeClaim, []corev1.PersistentVolume) {
	var claims corev1.PersistentVolumeClaimList
	var volumes corev1.PersistentVolumeList
	s.must(s.run.State().List(s.Context(), &claims))
	s.must(s.run.State().List(s.Context(), &volumes))
	return claims.Items, volumes.Items
}

func claimOf(pv *corev1.PersistentVolume, claims []corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	if at := slices.IndexFunc(claims, func(c corev1.PersistentVolumeClaim) bool { return c.UID == pv.Spec.ClaimRef.UID }); at >= 0 {
		return &claims[at]
	}
	return nil
}

func (s stage) move() {
	claims, volumes := s.objects()
	for _, pv := range volumes {
		switch claim := claimOf(&pv, claims); {
		case pv.DeletionTimestamp != nil:
			s.remove(&pv)
		case claim == nil && pv.Status.Phase != corev1.VolumeReleased:
			s.setPhase(&pv, corev1.VolumeReleased)
		case claim != nil && claim.Spec.VolumeName == "":
			s.bind(claim, &pv)
		}
	}
}

func (s stage) neitherLosesNorLeaks(faults.Write) error {
	claims, volumes := s.objects()
	unowned := maps.Clone(s.sizes)
	for _, pv := range volumes {
		kept := claimOf(&pv, claims) != nil || pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
		if kept && s.sizes[pv.Spec.CSI.VolumeHandle] < pv.Spec.Capacity.Storage().Value() {
			return fmt.Errorf("the volume of claim %s is gone, or smaller than it is said to be", pv.Spec.ClaimRef.Name)
		}
		delete(unowned, pv.Spec.CSI.VolumeHandle)
	}
	for _, claim := range claims {
		if controllerutil.ContainsFinalizer(&claim, intent) {
			delete(unowned, claim.Annotations[intent]+"/"+volumeName(&claim))
		}
	}
	if len(unowned) > 0 {
		return fmt.Errorf("nothing remembers the volumes %v", unowned)
	}
	return nil
}

func (s stage) outcome() []string {
	claims, volumes := s.objects()
	lines := []string{fmt.Sprint(len(s.sizes), " volumes")}
	for _, claim := range claims {
		lines = append(lines, fmt.Sprintln("claim", claim.Name, claim.Status.Capacity.Storage(), claim.Finalizers))
	}
	for _, pv := range volumes {
		lines = append(lines, fmt.Sprintln(pv.Spec.ClaimRef.Name, pv.Status.Phase, pv.Spec.PersistentVolumeReclaimPolicy, s.sizes[pv.Spec.CSI.VolumeHandle]))
	}
	slices.SortFunc(lines, strings.Compare)
	return lines
}

func (s stage) untilHas(claim *corev1.PersistentVolumeClaim, bytes int64) {
	s.Helper()
	s.run.Until("a volume for "+claim.Name, func() bool { return s.exists(claim) && claim.Status.Capacity.Storage().Value() == bytes })
}

func (s stage) withdraw(claim *corev1.PersistentVolumeClaim) {
	s.Helper()
	s.remove(claim)
	s.run.Until("the end of "+claim.Name, func() bool { return !s.exists(claim) })
}

func TestClaimsUnderFaults(t *testing.T) {
	sweep(t, func(s stage) {
		claim := s.claim("data")
		s.untilHas(claim, 1<<20)
		s.withdraw(claim)
		claim = s.claim("data")
		s.untilHas(claim, 1<<20)
		claim.Spec.Resources.Requests = storage(5 << 20)
		s.must(server.Client.Update(s.Context(), claim))
		s.untilHas(claim, 5<<20)

		// A class cannot be edited, so this is how its policy changes.
		class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "any"}}
		s.exists(class)
		s.remove(class)
		class.ObjectMeta, class.ReclaimPolicy = metav1.ObjectMeta{Name: "any"}, new(corev1.PersistentVolumeReclaimRetain)
		s.must(server.Client.Create(s.Context(), class))
		claim = s.claim("precious")
		s.untilHas(claim, 1<<20)
		s.withdraw(claim)
	})
}

func TestAClaimThatIsDeletedInMidCreateLeaksNothing(t *testing.T) {
	sweep(t, func(s stage) {
		for rounds := range 5 {
			claim := s.claim(fmt.Sprint("claim", rounds))
			for range rounds {
				s.run.Round()
			}
			s.withdraw(claim)
		}
		if s.run.Settle(); len(s.sizes) > 0 {
			s.Errorf("the pools are left with %v", s.sizes)
		}
	})
}
