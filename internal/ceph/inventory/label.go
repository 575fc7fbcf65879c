package inventory

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/kube"
)

// LabelPrefix turns a host label into the key of a Node label, as Ceph's Rook module does.
const LabelPrefix = "ceph-label/"

// HostLabels lists the labels that a Node has as a host, sorted.
func HostLabels(node *corev1.Node) []string {
	labels := []string{}
	for key := range node.Labels {
		if label, ours := strings.CutPrefix(key, LabelPrefix); ours {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	return labels
}

// CheckLabel refuses a host label that a Node cannot carry, such as cephadm's _admin.
func CheckLabel(label string) error {
	if len(validation.IsQualifiedName(LabelPrefix+label)) > 0 {
		return fmt.Errorf("a Node cannot carry the label %q: use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", label)
	}
	return nil
}

// SetLabel gives a host a label, or takes it away.
func SetLabel(ctx context.Context, c client.Client, host, label string, present bool) (changed bool, err error) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host}}
	changed, err = kube.Update(ctx, c, node, func() error {
		if !present {
			delete(node.Labels, LabelPrefix+label)
		} else if !metav1.HasLabel(node.ObjectMeta, LabelPrefix+label) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, LabelPrefix+label, "")
		}
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("change the labels of host %s: %w", host, err)
	}
	return changed, nil
}
