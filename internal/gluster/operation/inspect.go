package operation

import (
	"context"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// inspectFresh refuses storage that the brick at this position would refuse, while the pool is still unchanged.
func (p *Pass) inspectFresh(ctx context.Context, index int, storage v1alpha1.Brick) (*reconcile.Outcome, error) {
	if storage.Device != "" {
		return nil, nil // the plan has its agent's word
	}
	if storage.PVC != "" {
		var pvc corev1.PersistentVolumeClaim
		// A Job would bind the claim to its own node, with no regard for the other bricks.
		if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Settings.Namespace, Name: storage.PVC}, &pvc); err != nil || pvc.Spec.VolumeName == "" {
			return nil, err
		}
	}
	found, waiting, err := visit.Look(ctx, p.visitor(), p.round()+"-new"+strconv.Itoa(index), []v1alpha1.Brick{storage})
	if waiting != "" || err != nil {
		return p.settle(waiting, err)
	}
	// What an earlier generation of the same brick has left is set aside.
	if stamp := found[0].Stamp; found[0].Blank || stamp != nil && stamp.VolumeID == p.Pool.Status.VolumeID && stamp.Index == index {
		return nil, nil
	}
	return nil, reconcile.Refusef("%s is not blank: its folder data/brick is in use or holds files. The pool is unchanged; "+
		"delete this operation, and run the command with other storage", storage.Location())
}

// addInspection says what a plan cannot know yet.
func (p *Plan) addInspection(fresh ...v1alpha1.Brick) {
	for _, storage := range fresh {
		if storage.Device == "" {
			p.Add("checks", "that %s is blank, which a dry run does not", storage.Location())
		}
	}
}
