package drivegroup_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
)

func TestRacingGroupsShareNoDisk(t *testing.T) {
	b := newBed(t, "{}")
	var disks []v1alpha1.Disk
	var ids []string
	for i := range 20 {
		ids = append(ids, fmt.Sprintf("d%02d", i))
		disks = append(disks, hdd(fmt.Sprintf("sd%c", 'a'+i), ids[i]))
	}
	b.addHost("n1", disks...)
	var applies sync.WaitGroup
	for i := range 20 {
		applies.Go(func() { b.apply(fmt.Sprintf("service_id: g%d, data_devices: {all: true, limit: 1}", i)) })
	}
	for range 3 {
		b.pass()
		b.answer()
	}
	applies.Wait()
	b.settle()
	b.expect("listed", b.listed(), ids...)
	holders := map[string]bool{}
	for _, c := range b.node("n1").Spec.Claims {
		holders[c.Name] = true
	}
	if len(holders) != 20 {
		t.Errorf("%d groups hold a disk, want 20: %v", len(holders), b.claims())
	}
}

// beforePatch runs a rival's write between the controller's read and its first patch of a kind.
func (b *bed) beforePatch(matches func(client.Object) bool, rival func()) {
	var once sync.Once
	b.operator.Live = interceptor.NewClient(b.process.Client(b.c), interceptor.Funcs{
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			if matches(obj) {
				once.Do(rival)
			}
			return c.Patch(ctx, obj, patch, opts...)
		},
	})
}

func is[T client.Object](object client.Object) bool {
	_, ok := object.(T)
	return ok
}

func TestARivalsClaimWins(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"), hdd("sdc", "b"))
	b.apply(spinning)
	b.beforePatch(is[*v1alpha1.StorageNode], func() {
		b.must(claim.Change(t.Context(), b.c, "n1", func(n *v1alpha1.StorageNode) error {
			return claim.Take(n, v1alpha1.Claim{DiskID: "a", Kind: v1alpha1.ClaimHeld, Name: "zap"})
		}))
	})
	b.pass()
	b.settle()
	b.expect("claims", b.claims(), "a:zap", "b:bulk")
	b.expect("listed", b.listed(), "b")
}

func TestARivalsEditOfTheClusterSurvives(t *testing.T) {
	b := newBed(t, "{}")
	b.addHost("n1", hdd("sdb", "a"))
	b.apply(spinning)
	b.beforePatch(is[*unstructured.Unstructured], func() { b.setStorage("nodes: [{name: other, devices: [{name: theirs}]}]") })
	b.pass()
	b.answer()
	b.pass()
	b.settle()
	b.expect("listed", b.listed(), "a", "theirs")
}
