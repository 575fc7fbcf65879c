package volume

import "github.com/stowage-dev/stowage/api/v1alpha1"

// Layout is what a Store must know of its pool.
type Layout struct {
	// Single is true of a pool that is one volume.
	Single bool `json:"single,omitempty"`
	// Sets is 0 for an External pool, which has no quotas.
	Sets int `json:"sets,omitempty"`
	// Unmounted is how many of those a mount leaves out, because they are new or have been removed.
	Unmounted int `json:"unmounted,omitempty"`
	// Changing is true while a set that bears the volumes' directories is out of the mount's reach.
	Changing bool `json:"changing,omitempty"`
	// Fragments is the number of bricks that a file's bytes are divided among.
	Fragments int64 `json:"fragments,omitempty"`
}

// LayoutOf returns the layout of a pool.
func LayoutOf(spec *v1alpha1.StoragePoolSpec) Layout {
	layout := Layout{Single: spec.SingleVolume, Sets: spec.Sets(), Unmounted: len(spec.RemovedSets), Fragments: 1}
	if spec.Disperse != nil {
		layout.Fragments = int64(spec.Disperse.Data)
	}
	return layout
}

// Following returns the layout with the sets that the pool has now.
func (l Layout) Following(pool *v1alpha1.StoragePool) Layout {
	l.Sets = pool.Spec.Sets()
	l.Unmounted = l.Sets - len(pool.SetsIn(v1alpha1.SetOpen, v1alpha1.SetClosed))
	l.Changing = len(pool.SetsIn(v1alpha1.SetStandby)) > 0
	return l
}
