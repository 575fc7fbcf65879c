package drivegroup

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

const (
	// freshFor is how long after it was asked for a look still counts as "just before".
	freshFor = time.Minute
	// gatherFor is how long answers wait for slower nodes: each change of the CephCluster restarts Rook's work.
	gatherFor = 10 * time.Second
	// askFor is how long one pass goes on asking. A look is used by the next pass, and must outlast both.
	askFor = freshFor / 4
)

// look is a request for a fresh scan. It is kept only in memory: a restarted operator asks again.
type look struct {
	asked time.Time
	// version is the StorageNode's once it bore the request.
	version string
	// disks are the new disks as they were when it was asked for.
	disks []fingerprint
}

// fingerprint must be the same before and after a look. A disk with any signature is not new, and so has none.
type fingerprint struct {
	id, path string
	size     int64
}

type lookKey struct{ namespace, host string }

type looks map[lookKey]look

// lookState is how far a host's look has come.
type lookState int

const (
	lookUnneeded lookState = iota
	lookAsked
	lookOverdue
	lookDone
	// lookHeld is done, but the host's prepare Job still runs. Rook would let it finish
	// with its old list of devices, and not come back for a disk added meanwhile.
	lookHeld
)

// newDisks gathers the disks that all groups are about to hand over, by host.
func (p Plan) newDisks() map[string][]fingerprint {
	disks := map[string][]fingerprint{}
	for _, group := range p.Groups {
		for _, host := range group.Hosts {
			for _, d := range host.Disks {
				if d.State == New {
					disks[host.Host.Name] = append(disks[host.Host.Name], fingerprint{d.Disk.ID, d.Disk.StablePath(), d.Disk.SizeBytes})
				}
			}
		}
	}
	return disks
}

// state says how far a host's look has come, and whether it takes claimAndLook to get there.
// A look may grow old if it serves only a published patch.
func (l looks) state(key lookKey, node *v1alpha1.StorageNode, claims []v1alpha1.Claim, disks []fingerprint, now time.Time, mayAge bool) (state lookState, write bool) {
	last, asked := l[key]
	age, claimed := now.Sub(last.asked), slices.Equal(node.Spec.Claims, claims)
	// A copy from before the request still shows the answer to an earlier one.
	order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, last.version)
	behind := asked && (err != nil || order < 0)
	// A token that someone else set after ours asks for a later scan, which serves as well.
	answered := node.Status.RefreshToken != "" && node.Status.RefreshToken == node.Annotations[v1alpha1.RefreshAnnotation]
	covered := asked && !behind && slices.Equal(last.disks, disks) && claimed && node.Annotations[v1alpha1.RefreshAnnotation] != ""
	switch {
	case behind && age < freshFor, covered && !answered && age < gatherFor:
		return lookAsked, false
	case covered && !answered:
		return lookOverdue, false
	case covered && (age < freshFor || mayAge):
		return lookDone, false
	}
	if delete(l, key); len(disks) > 0 {
		return lookAsked, true
	}
	return lookUnneeded, !claimed
}

// claimAndLook writes a host's claims and, in the same write, asks for a look at its new disks.
// The write fails if anything on the node has changed since it was planned from.
func (r *Reconciler) claimAndLook(ctx context.Context, key lookKey, node *v1alpha1.StorageNode, claims []v1alpha1.Claim, disks []fingerprint) error {
	after, now := node.DeepCopy(), r.Now()
	// The server's answer is decoded into after, and the claims are the planner's.
	if after.Spec.Claims = slices.Clone(claims); len(disks) > 0 {
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.RefreshAnnotation, rand.Text())
	}
	_, err := kube.Patch(ctx, r.Live, node, after)
	if err == nil && len(disks) > 0 {
		r.looks[key] = look{asked: now, version: after.ResourceVersion, disks: disks}
	}
	return err
}
