package drivegroup

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

const (
	// freshFor is how long after it was asked for a look still counts as "just before".
	freshFor = time.Minute
	// gatherFor is how long answers wait for slower nodes: each change of the CephCluster restarts Rook's work.
	gatherFor = 10 * time.Second
)

// look is a request for a fresh scan. It is kept only in memory: a restarted operator asks again.
type look struct {
	asked time.Time
	// disks are the new disks as they were when it was asked for.
	disks []fingerprint
}

// fingerprint must be the same before and after a look. A disk with any signature is not new, and so has none.
type fingerprint struct {
	id, path string
	size     int64
}

type lookKey struct{ namespace, host string }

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

// claimAndLook writes a host's claims and, in the same write, asks for a look at its new disks.
// The write fails if anything on the node has changed since it was planned from.
// A look may grow old if it serves only a published patch.
func (r *Reconciler) claimAndLook(ctx context.Context, key lookKey, node *v1alpha1.StorageNode, claims []v1alpha1.Claim, disks []fingerprint, mayAge bool) (lookState, error) {
	last, asked := r.looks[key]
	age := r.Now().Sub(last.asked)
	// A token that someone else set after ours asks for a later scan, which serves as well.
	answered := node.Status.RefreshToken != "" && node.Status.RefreshToken == node.Annotations[v1alpha1.RefreshAnnotation]
	covered := asked && slices.Equal(last.disks, disks) && slices.Equal(node.Spec.Claims, claims) && node.Annotations[v1alpha1.RefreshAnnotation] != ""
	switch {
	case covered && !answered && age < gatherFor:
		return lookAsked, nil
	case covered && !answered:
		return lookOverdue, nil
	case covered && (age < freshFor || mayAge):
		return lookDone, nil
	}
	delete(r.looks, key)
	after, state := node.DeepCopy(), lookUnneeded
	if after.Spec.Claims = claims; len(disks) > 0 {
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.RefreshAnnotation, rand.Text())
		state = lookAsked
	}
	now := r.Now()
	if _, err := kube.Patch(ctx, r.Live, node, after); err != nil {
		return state, err
	}
	if state == lookAsked {
		r.looks[key] = look{asked: now, disks: disks}
	}
	return state, nil
}
