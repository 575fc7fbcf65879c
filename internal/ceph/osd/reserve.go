package osd

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/kube"
)

// HoldOff keeps Rook from a host's blank disks. Rook prepares no OSD on a node
// with a taint that it does not tolerate, whatever its effect, and this effect moves and blocks no pod.
var HoldOff = corev1.Taint{Key: "stowage.dev/awaiting-disk", Effect: corev1.TaintEffectPreferNoSchedule}

// wantsDisk tells whether a replacement has yet to get its OSD on to a new disk.
func wantsDisk(r *v1alpha1.OSDRemoval) bool {
	past := []step{v1alpha1.StepStarting, v1alpha1.StepPurging, v1alpha1.StepRestoring}
	return r.Spec.Action == v1alpha1.ActionReplace && r.Started() && !r.Finished() && !slices.Contains(past, r.Status.Step)
}

func starting(r *v1alpha1.OSDRemoval) bool { return r.Status.Step == v1alpha1.StepStarting }

// holdsNewDisk tells whether a new disk has yet to pass to the drive group, which until then is below its limit.
func holdsNewDisk(r *v1alpha1.OSDRemoval, node *v1alpha1.StorageNode) bool {
	return slices.ContainsFunc(node.Spec.Claims, func(c v1alpha1.Claim) bool {
		return claim.Of(v1alpha1.ClaimOSDRemoval, r.Name)(c) && c.DiskID == newDiskOf(r, c.Role)
	})
}

// reserveNewDisks gives a replacement first pick of its host's blank disks, over drive groups and over Rook.
func (p *pass) reserveNewDisks(ctx context.Context) error {
	return p.reserve(ctx, []*v1alpha1.OSDRemoval{p.removal})
}

func (p *pass) endReservation(ctx context.Context) error { return p.reserve(ctx, nil) }

func (p *pass) reserve(ctx context.Context, self []*v1alpha1.OSDRemoval) error {
	if p.osd.Node == "" {
		return nil
	}
	onHost, err := p.onHost(ctx)
	if err != nil {
		return err
	}
	onHost = append(onHost, self...)
	err = p.changeClaims(ctx, func(node *v1alpha1.StorageNode) error {
		want := slices.ContainsFunc(self, func(r *v1alpha1.OSDRemoval) bool { return wantsDisk(r) || starting(r) && holdsNewDisk(r, node) })
		switch names := node.Spec.AwaitingDisk; {
		case !want:
			node.Spec.AwaitingDisk = slices.DeleteFunc(names, func(name string) bool { return name == p.removal.Name })
		case !slices.Contains(names, p.removal.Name):
			node.Spec.AwaitingDisk = append(node.Spec.AwaitingDisk, p.removal.Name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: p.osd.Node}}
	_, err = kube.Update(ctx, p.Live, node, func() error {
		// Only Rook can start a prepared OSD, so it is let in for that.
		needed := slices.ContainsFunc(onHost, wantsDisk) && !slices.ContainsFunc(onHost, starting) && p.rookTakesUnknownDisks(p.cluster)
		switch at := slices.IndexFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == HoldOff.Key }); {
		case needed && at < 0:
			node.Spec.Taints = append(node.Spec.Taints, HoldOff)
		case !needed && at >= 0:
			node.Spec.Taints = slices.Delete(node.Spec.Taints, at, at+1)
		}
		return nil
	})
	return kubeclient.IgnoreNotFound(err)
}

// changeClaims edits the host's StorageNode, if it still has one.
func (p *pass) changeClaims(ctx context.Context, edit func(*v1alpha1.StorageNode) error) error {
	if p.osd.Node == "" {
		return nil
	}
	return kubeclient.IgnoreNotFound(claim.Change(ctx, p.Live, p.osd.Node, edit))
}

func (p *pass) claimOn(diskID string, role v1alpha1.DiskRole) v1alpha1.Claim {
	return v1alpha1.Claim{DiskID: diskID, Kind: v1alpha1.ClaimOSDRemoval, Name: p.removal.Name, Role: role}
}

// holdClaimed turns what the removal still claims into held disks, which nothing takes until the user releases them.
func (p *pass) holdClaimed(ctx context.Context) error {
	ours := claim.Of(v1alpha1.ClaimOSDRemoval, p.removal.Name)
	return p.changeClaims(ctx, func(node *v1alpha1.StorageNode) error {
		claim.Release(node, func(c v1alpha1.Claim) bool {
			_, present := node.Disk(c.DiskID)
			return ours(c) && !present && !p.spec.Zap
		})
		for i, c := range node.Spec.Claims {
			if ours(c) {
				node.Spec.Claims[i] = v1alpha1.Claim{DiskID: c.DiskID, Kind: v1alpha1.ClaimHeld, Name: p.removal.Name}
			}
		}
		return nil
	})
}
