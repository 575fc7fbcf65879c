package provision

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

// Lost implements controller.Cluster. A node that is merely silent is never lost, however long.
func (p *provisioner) Lost(ctx context.Context, holder volume.Holder) (bool, error) {
	if lost, err := givenUp(ctx, p.cached, holder); err != nil || !lost {
		return false, err
	}
	return givenUp(ctx, p.live, holder)
}

func givenUp(ctx context.Context, c client.Reader, holder volume.Holder) (bool, error) {
	var node corev1.Node
	if err := c.Get(ctx, client.ObjectKey{Name: holder.Node}, &node); err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	outOfService := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }
	return string(node.UID) != holder.UID || slices.ContainsFunc(node.Spec.Taints, outOfService), nil
}

// Warn implements controller.Cluster, with an event on the volume's claim.
func (p *provisioner) Warn(ctx context.Context, record volume.Record, reason, message string) {
	slog.Warn(message)
	var claim corev1.PersistentVolumeClaim
	namespace, name, _ := strings.Cut(record.Claim, "/")
	if p.cached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim) == nil && claim.Spec.VolumeName == record.Name {
		p.warn(&claim, reason, message)
	}
}
