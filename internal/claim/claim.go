// Package claim hands out disks. A disk has at most one claim, kept in its
// StorageNode and changed only under a conflict check.
package claim

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

// TakenError says that a disk already has another holder.
type TakenError struct {
	Node  string
	Claim v1alpha1.Claim
}

func (e *TakenError) Error() string {
	return fmt.Sprintf("disk %s on %s is %s", e.Claim.DiskID, e.Node, Describe(e.Claim))
}

// Describe says who has a disk, to follow "the disk is".
func Describe(c v1alpha1.Claim) string {
	if c.Kind == v1alpha1.ClaimHeld {
		return fmt.Sprintf("held after %s, until `stowage device release` frees it", c.Name)
	}
	return fmt.Sprintf("claimed by %s %s", c.Kind, c.Name)
}

// Missing returns the claims of a kind whose disks the node's agent does not find.
func Missing(node *v1alpha1.StorageNode, kind v1alpha1.ClaimKind) []v1alpha1.Claim {
	return slices.DeleteFunc(slices.Clone(node.Spec.Claims), func(c v1alpha1.Claim) bool {
		return c.Kind != kind || slices.ContainsFunc(node.Status.Disks, func(d v1alpha1.Disk) bool { return d.ID == c.DiskID })
	})
}

// Change reads a node live, lets edit change its claims, and writes them back.
// It starts over after a conflict, so edit must decide from the node alone.
func Change(ctx context.Context, c client.Client, name string, edit func(*v1alpha1.StorageNode) error) error {
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := kube.Update(ctx, c, node, func() error { return edit(node) })
	return err
}

// Take adds a claim, unless another holder has the disk.
func Take(node *v1alpha1.StorageNode, want v1alpha1.Claim) error {
	if have, ok := node.Claim(want.DiskID); ok && (have.Kind != want.Kind || have.Name != want.Name) {
		return &TakenError{Node: node.Name, Claim: have}
	}
	Transfer(node, want)
	return nil
}

// Transfer gives a disk to a holder, whoever has it now.
func Transfer(node *v1alpha1.StorageNode, to v1alpha1.Claim) {
	at := slices.IndexFunc(node.Spec.Claims, func(c v1alpha1.Claim) bool { return c.DiskID == to.DiskID })
	if at < 0 {
		node.Spec.Claims = append(node.Spec.Claims, to)
		return
	}
	node.Spec.Claims[at] = to
}

// Release drops the claims that match.
func Release(node *v1alpha1.StorageNode, match func(v1alpha1.Claim) bool) {
	node.Spec.Claims = slices.DeleteFunc(node.Spec.Claims, match)
}

// Of matches every claim of one holder.
func Of(kind v1alpha1.ClaimKind, name string) func(v1alpha1.Claim) bool {
	return func(c v1alpha1.Claim) bool { return c.Kind == kind && c.Name == name }
}
