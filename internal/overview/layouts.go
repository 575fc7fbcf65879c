package overview

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Layout sums up a CoreLayout.
type Layout struct {
	Name    string `json:"name"`
	Hosts   int    `json:"hosts"`
	InForce int    `json:"in_force"`
}

// AddLayouts adds the CoreLayouts, and notes those that are not ready, and their hosts' warnings.
func (r *Report) AddLayouts(ctx context.Context, c client.Reader) error {
	var layouts v1alpha1.CoreLayoutList
	if err := c.List(ctx, &layouts); err != nil && !meta.IsNoMatchError(err) {
		return err
	}
	for _, layout := range layouts.Items {
		summary, subject := Layout{Name: layout.Name, Hosts: len(layout.Status.Nodes)}, "layout "+layout.Name
		var warned []string
		for _, node := range layout.Status.Nodes {
			if node.State == v1alpha1.CoresInForce {
				summary.InForce++
			}
			if len(node.Warnings) > 0 {
				warned = append(warned, node.Name)
			}
		}
		r.Layouts = append(r.Layouts, summary)
		if said, _ := reconcile.Read(layout.Status.Conditions, layout.Generation); said.Condition != v1alpha1.ConditionReady {
			r.Note(subject, cmp.Or(said.Message, reconcile.Unseen))
		}
		if len(warned) > 0 {
			r.Note(subject, "warnings on "+inventory.Some(warned)+"; see `stowage cores describe`")
		}
	}
	return nil
}
