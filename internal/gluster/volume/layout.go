package volume

import "github.com/stowage-dev/stowage/api/v1alpha1"

// Layout is what a Store must know of its pool.
type Layout struct {
	// Single is true of a pool that is one volume.
	Single bool `json:"single,omitempty"`
	// Sets is 0 for an External pool, which has no quotas.
	Sets int `json:"sets,omitempty"`
	// Fragments is the number of bricks that a file's bytes are divided among.
	Fragments int64 `json:"fragments,omitempty"`
}

// LayoutOf returns the layout of a pool.
func LayoutOf(spec *v1alpha1.StoragePoolSpec) Layout {
	layout := Layout{Single: spec.SingleVolume, Sets: spec.Sets(), Fragments: 1}
	if spec.Disperse != nil {
		layout.Fragments = int64(spec.Disperse.Data)
	}
	return layout
}
