package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// OtherUsers knows of storage systems that take disks without a claim.
type OtherUsers interface {
	// Selects says what would take the disk for itself, or nothing.
	Selects(ctx context.Context, node string, disk *v1alpha1.Disk) (string, error)
}

// Unfit says why some storage may not become a brick. Any other error is a failure to find out.
type Unfit struct{ error }

func unfitf(format string, args ...any) error { return Unfit{fmt.Errorf(format, args...)} }

// Admission decides whether storage may become a brick. It changes nothing, so the command line asks it too.
type Admission struct {
	// Live must not read from a cache.
	Live client.Reader
	// Namespace is Stowage's own.
	Namespace string
	Others    OtherUsers
}

// Check returns an Unfit error if the member may not use its storage. For a device it
// sets Status.DiskID as soon as the name has been resolved, and then keeps to that disk.
func (a Admission) Check(ctx context.Context, pool *v1alpha1.StoragePool, m Member) error {
	if m.Spec.PVC != "" {
		if err := a.checkClaim(ctx, m.Spec.PVC); err != nil {
			return err
		}
	} else if err := a.Live.Get(ctx, client.ObjectKey{Name: m.Spec.Node}, &corev1.Node{}); apierrors.IsNotFound(err) {
		return unfitf("the cluster has no node %q; see `kubectl get nodes`", m.Spec.Node)
	} else if err != nil {
		return err
	}
	if m.Spec.Device != "" {
		if err := a.checkDevice(ctx, pool, m); err != nil {
			return err
		}
	}
	return a.checkOverlap(ctx, pool, m)
}

func (a Admission) checkClaim(ctx context.Context, name string) error {
	var pvc corev1.PersistentVolumeClaim
	err := a.Live.Get(ctx, client.ObjectKey{Namespace: a.Namespace, Name: name}, &pvc)
	switch {
	case apierrors.IsNotFound(err):
		return unfitf("the namespace %s has no PersistentVolumeClaim %q; make it there", a.Namespace, name)
	case err == nil && pvc.Spec.VolumeMode != nil && *pvc.Spec.VolumeMode == corev1.PersistentVolumeBlock:
		return unfitf("the claim is a raw block volume; a brick needs volumeMode Filesystem")
	}
	return err
}

func (a Admission) checkDevice(ctx context.Context, pool *v1alpha1.StoragePool, m Member) error {
	var node v1alpha1.StorageNode
	if err := a.Live.Get(ctx, client.ObjectKey{Name: m.Spec.Node}, &node); apierrors.IsNotFound(err) {
		return unfitf("no agent has reported the disks of %s; see that one runs there", m.Spec.Node)
	} else if err != nil {
		return err
	}
	if m.Status.DiskID == "" {
		if at := slices.IndexFunc(node.Status.Disks, func(d v1alpha1.Disk) bool { return d.Named(m.Spec.Device) }); at >= 0 {
			m.Status.DiskID = node.Status.Disks[at].ID
		}
	}
	disk, found := node.Disk(m.Status.DiskID)
	if !found {
		return unfitf("%s has no whole disk of that name with an identity of its own; see `stowage device ls`", node.Name)
	}
	held, claimed := node.Claim(disk.ID)
	switch {
	case claimed && held.Kind == v1alpha1.ClaimHeld:
		return unfitf("the disk is %s", claim.Describe(held))
	case claimed && !claim.Of(v1alpha1.ClaimStoragePool, pool.Name)(held):
		return unfitf("the disk is %s; use another", claim.Describe(held))
	case pool.Spec.VolumeID != "" && !m.Status.Joining:
		made := cmp.Or(m.Spec.FileSystemUUID, volfile.BrickUUID(pool.Spec.VolumeID, m.Index))
		if !slices.ContainsFunc(disk.Signatures, func(s v1alpha1.Signature) bool { return s.UUID == made }) {
			return unfitf("the disk does not hold this brick of volume %s; check the id, and the order of the bricks", pool.Spec.VolumeID)
		}
		return nil
	case !claimed && !disk.Available() && m.Status.Joining:
		return unfitf("the disk %s; use a blank one, or erase it with `stowage device zap`", strings.Join(disk.Unavailable, ", "))
	case !claimed && !disk.Available():
		// Under our claim it may have our own new file system. The brick takes the last look.
		return unfitf("the disk %s; use a blank one. If it is an old brick, give its pool's volumeID (--volume-id) "+
			"to keep the data; otherwise `stowage device zap` erases it", strings.Join(disk.Unavailable, ", "))
	}
	user, err := a.Others.Selects(ctx, node.Name, &disk)
	if err == nil && user != "" {
		return unfitf("the disk is selected by %s; use another, or narrow that selection", user)
	}
	return err
}

// checkOverlap gives storage to the older pool, and within a pool to the earlier brick. A joining brick comes last.
func (a Admission) checkOverlap(ctx context.Context, pool *v1alpha1.StoragePool, m Member) error {
	for _, earlier := range Members(pool) {
		if earlier.Index == m.Index && !m.Status.Joining {
			break
		}
		if earlier.Index != m.Index && overlap(earlier, m) {
			return unfitf("it is also the storage of %s; give each brick its own", earlier)
		}
		if earlier.Index != m.Index && nested(pool, m, earlier) {
			return unfitf("its path is below or above that of %s; give each brick a directory of its own", earlier)
		}
	}
	return a.checkOtherPools(ctx, pool, m)
}

func (a Admission) checkOtherPools(ctx context.Context, pool *v1alpha1.StoragePool, m Member) error {
	var pools v1alpha1.StoragePoolList
	if err := a.Live.List(ctx, &pools); err != nil {
		return err
	}
	for _, other := range pools.Items {
		if other.Name == pool.Name || older(pool, &other) && !m.Status.Joining {
			continue
		}
		if pool.Spec.VolumeID != "" && pool.Spec.VolumeID == other.Status.VolumeID {
			return unfitf("pool %s has this volume id; leave volumeID out for a new pool", other.Name)
		}
		for _, theirs := range Members(&other) {
			// Claims decide about disks.
			if m.Spec.Device == "" && overlap(theirs, m) || nested(pool, m, theirs) {
				return unfitf("it overlaps %s of pool %s; use other storage", theirs, other.Name)
			}
		}
	}
	return nil
}

// older is false for a pool that does not exist yet.
func older(a, b *v1alpha1.StoragePool) bool {
	at, bt := a.CreationTimestamp, b.CreationTimestamp
	return !at.IsZero() && (at.Before(&bt) || at.Equal(&bt) && a.Name < b.Name)
}

func overlap(a, b Member) bool {
	switch {
	case a.Spec.Node != b.Spec.Node:
		return false
	case a.Spec.Path != "" && b.Spec.Path != "":
		return oneWithin(path.Join(a.Spec.Path, "data/brick"), path.Join(b.Spec.Path, "data/brick"))
	case a.Spec.PVC != "":
		return a.Spec.PVC == b.Spec.PVC
	}
	return a.Status.DiskID != "" && a.Status.DiskID == b.Status.DiskID
}

// nested tells whether clearing the path of a new brick or of another would erase both. A brick with data stays where it is.
func nested(pool *v1alpha1.StoragePool, m, other Member) bool {
	fresh := pool.Spec.VolumeID == "" || m.Status.Joining
	return fresh && m.Spec.Node == other.Spec.Node && m.Spec.Path != "" && other.Spec.Path != "" && oneWithin(m.Spec.Path, other.Spec.Path)
}

func oneWithin(a, b string) bool {
	a, b = path.Clean(a)+"/", path.Clean(b)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// admit checks each member that has no stamp yet, and claims the disks.
func (p *pass) admit(ctx context.Context) error {
	admission := Admission{Live: p.Live, Namespace: p.Settings.Namespace, Others: p.Others}
	for _, m := range Members(p.pool) {
		if !m.Status.Stamped && !m.Status.Stopped {
			err := admission.Check(ctx, p.pool, m)
			if _, unfit := errors.AsType[Unfit](err); unfit {
				p.unfit[m.Index] = err.Error()
			} else if err != nil {
				return err
			}
		}
	}
	// The identities are stored before anything is done to their disks.
	if err := p.save(ctx); err != nil {
		return err
	}
	for _, m := range Members(p.pool) {
		if m.Status.DiskID == "" || m.Status.Stopped || p.unfit[m.Index] != "" {
			continue
		}
		err := claim.Change(ctx, p.Live, m.Spec.Node, func(node *v1alpha1.StorageNode) error {
			return claim.Take(node, v1alpha1.Claim{DiskID: m.Status.DiskID, Kind: v1alpha1.ClaimStoragePool, Name: p.pool.Name})
		})
		_, taken := errors.AsType[*claim.TakenError](err)
		switch {
		case err != nil && !taken && !apierrors.IsNotFound(err):
			return err
		case err != nil && !m.Status.Stamped: // a stamped disk is kept by its file system as well
			p.unfit[m.Index] = err.Error()
		}
	}
	return nil
}
