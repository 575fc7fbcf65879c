package brick

import (
	"errors"
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// Stamp says which brick of which pool a directory is. It is a file in the brick's
// .glusterfs folder, because a heal would copy an attribute from one brick to another.
type Stamp struct {
	Pool     string `json:"pool"`
	VolumeID string `json:"volumeID"`
	// Index is the position in spec.bricks, or volfile.Tiebreaker.
	Index int `json:"index"`

	Type       v1alpha1.PoolType `json:"type"`
	Bricks     int               `json:"bricks"`
	SetSize    int               `json:"setSize"`
	Redundancy int               `json:"redundancy,omitempty"`
	Tiebreaker bool              `json:"tiebreaker,omitempty"`
	// Use is useSingle or useVolumes, or empty in a stamp that is older than this field.
	Use string `json:"use,omitempty"`

	// Generation counts the brick's replacements.
	Generation int32 `json:"generation,omitempty"`
	// Revision counts the changes to the pool's layout. A stamp takes on the shape of a higher one.
	Revision int32 `json:"revision,omitempty"`
}

// What a pool's root holds.
const (
	useSingle  = "one volume"
	useVolumes = "many volumes"
)

// errBlank says that the storage holds nothing at all.
var errBlank = errors.New("the storage is blank")

// refusal says that the storage holds something other than this brick.
type refusal struct{ error }

func refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// remains is a refusal of what an earlier generation of this brick has left. A joining brick sets that aside.
type remains struct{ error }

func (r remains) Unwrap() error { return r.error }

// Name calls a brick by its index.
func Name(index int) string {
	if index == volfile.Tiebreaker {
		return "the tiebreaker"
	}
	return fmt.Sprintf("brick %d", index)
}

// admit refuses the stamp of another brick than s, or of a pool of another shape.
func (s Stamp) admit(found Stamp) error {
	switch {
	case found.VolumeID != s.VolumeID:
		return refusef("it holds %s of pool %s, whose volume id is %s; use other storage, or re-create that pool with its volumeID",
			Name(found.Index), found.Pool, found.VolumeID)
	case found.Pool != s.Pool:
		return refusef("it belongs to a pool named %s, and Gluster's records depend on that name; re-create the pool under it", found.Pool)
	case found.Index != s.Index:
		return refusef("it holds %s of this pool, not %s; put the bricks back in their order", Name(found.Index), Name(s.Index))
	case found.Generation < s.Generation:
		return remains{refusef("it has been replaced, and may never serve again; put the new storage back, or run `stowage pool replace-brick`")}
	case found.Use != "" && found.Use != s.Use:
		return refusef("it was made for %s, not %s; re-create the pool with singleVolume as it was", found.Use, s.Use)
	case found.Revision >= s.Revision && found.shape() != s.shape():
		return refusef("it was made for %s, not %s; re-create the pool as it was", found.shape(), s.shape())
	}
	return nil
}

// maxBricks is the API's limit for a pool.
const maxBricks = 96

// Check refuses numbers that no pool has, before anything is sized or divided by them.
func (s Stamp) Check() error {
	spec := v1alpha1.StoragePoolSpec{Type: s.Type}
	fits := s.Redundancy == 0 && s.SetSize == spec.SetSize()
	if s.Type == v1alpha1.PoolDisperse {
		fits = s.Redundancy > 0 && s.Redundancy < s.SetSize
	}
	if !fits || s.Bricks < 1 || s.Bricks > maxBricks || s.Bricks%s.SetSize != 0 {
		return fmt.Errorf("no %.20s pool has %d bricks in sets of %d, with a redundancy of %d", s.Type, s.Bricks, s.SetSize, s.Redundancy)
	}
	return nil
}

// over is the stamp that an admitted one becomes. A pool that was re-created has forgotten its counts.
func (s Stamp) over(found Stamp) Stamp {
	s.Generation, s.Revision = max(s.Generation, found.Generation), max(s.Revision, found.Revision)
	return s
}

func (s Stamp) shape() string {
	shape := fmt.Sprintf("a %s pool of %d bricks", s.Type, s.Bricks)
	if s.Redundancy > 0 {
		shape += fmt.Sprintf(" (%d+%d)", s.SetSize-s.Redundancy, s.Redundancy)
	}
	if s.Tiebreaker {
		shape += " with a tiebreaker"
	}
	return shape
}
