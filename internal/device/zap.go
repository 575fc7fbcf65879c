package device

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// zapHolder is the name on the claim of a disk that the user wiped.
const zapHolder = "device zap"

// InUse says why a disk may not be wiped, or nothing if it may. alive tells whether Ceph still has an OSD.
func InUse(disk Located, alive func(v1alpha1.OSDVolume) bool) string {
	for _, osd := range disk.OSDs {
		if !alive(osd) {
			continue
		}
		if osd.ID == nil {
			return fmt.Sprintf("it holds part of OSD %s; remove that with `stowage osd rm --zap`", osd.UUID)
		}
		return fmt.Sprintf("it holds osd.%d; remove that with `stowage osd rm %[1]d --zap`", *osd.ID)
	}
	if have, claimed := disk.Node.Claim(disk.ID); claimed && protects(have, &disk.Disk) {
		return "it is " + claim.Describe(have)
	}
	if disk.Name == "" {
		return "the host no longer has it"
	}
	if reasons := hardware.AgainstWiping(disk.Disk); len(reasons) > 0 {
		return "it " + strings.Join(reasons, ", and ")
	}
	return ""
}

// protects tells whether a claim keeps a disk from being wiped. Ceph's claims keep a blank disk for their holder,
// and not a dead OSD or what a failed prepare left. A pool's does, whatever labels the disk shows.
func protects(have v1alpha1.Claim, disk *v1alpha1.Disk) bool {
	switch have.Kind {
	case v1alpha1.ClaimHeld:
		return false
	case v1alpha1.ClaimDriveGroup:
		return len(disk.OSDs) == 0
	case v1alpha1.ClaimOSDRemoval:
		return len(disk.OSDs) == 0 && disk.Available()
	}
	return true
}

// Zap holds a disk and wipes it. The node refuses if the disk no longer looks as it does here.
func (t Tasks) Zap(ctx context.Context, disk Located) (string, error) {
	seen, _ := disk.Node.Claim(disk.ID)
	if err := claim.Change(ctx, t.Live, disk.Node.Name, func(node *v1alpha1.StorageNode) error {
		have, _ := node.Claim(disk.ID)
		if have != seen {
			return fmt.Errorf("the claim on %s changed meanwhile, and nothing was wiped; look again with `stowage device ls`", disk)
		}
		if !slices.Contains([]v1alpha1.ClaimKind{v1alpha1.ClaimHeld, v1alpha1.ClaimOSDRemoval}, have.Kind) {
			claim.Transfer(node, v1alpha1.Claim{DiskID: disk.ID, Kind: v1alpha1.ClaimHeld, Name: zapHolder})
		}
		return nil
	}); err != nil {
		return "", err
	}
	status, err := t.run(ctx, disk, nodetask.Wipe{Disks: []nodetask.Target{nodetask.TargetOf(disk.Disk)}})
	return status.Output, err
}

// Release frees a disk that is held or whose holder no longer exists, and reports false if it was not held.
func (t Tasks) Release(ctx context.Context, disk Located) (released bool, err error) {
	if status, err := t.Status(ctx, disk.jobName(nodetask.Wipe{}.Task())); err != nil {
		return false, err
	} else if status.State == nodetask.Running {
		return false, fmt.Errorf("%s is still being wiped; release it afterwards", disk)
	}
	err = claim.Change(ctx, t.Live, disk.Node.Name, func(node *v1alpha1.StorageNode) error {
		have, claimed := node.Claim(disk.ID)
		if released = claimed; claimed && have.Kind != v1alpha1.ClaimHeld {
			// A claim's kind is that of its holder.
			holder := &metav1.PartialObjectMetadata{}
			holder.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(string(have.Kind)))
			if err := t.Live.Get(ctx, client.ObjectKey{Name: have.Name}, holder); !apierrors.IsNotFound(err) {
				return cmp.Or(err, fmt.Errorf("%s is not held but %s, which gives it up when it is done with it", disk, claim.Describe(have)))
			}
		}
		claim.Release(node, func(c v1alpha1.Claim) bool { return c.DiskID == disk.ID })
		return nil
	})
	return released, err
}
