package rebuild_test

import (
	"encoding/json"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/rebuild"
)

// FuzzArrange damages the stamp and the description on one brick. The operator must refuse, or seat each brick where its stamp says.
func FuzzArrange(f *testing.F) {
	f.Add(`{}`, `{}`)
	f.Add(`{"bricks":-1,"revision":1}`, `{}`)
	f.Add(`{"bricks":4000000000,"revision":1}`, `{}`)
	f.Add(`{"type":"Disperse","setSize":0,"redundancy":1,"revision":1}`, `{}`)
	f.Add(`{"index":-7}`, `{}`)
	f.Add(`{"generation":2}`, `{"serial":1,"spec":{"disperse":{},"removedSets":[-1,9]},"generations":[1],"setStates":[{"set":1,"state":"Standby"}]}`)
	f.Fuzz(func(t *testing.T, stamp, description string) {
		given := scatter(&v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3}, 2)
		if json.Unmarshal([]byte(stamp), given[0].Stamp) != nil || json.Unmarshal([]byte(description), given[0].Pool) != nil {
			return
		}
		got, err := rebuild.Arrange(given)
		if err != nil {
			return
		}
		spec := &got.Pool.Spec
		if len(spec.Bricks) > 96 || len(spec.Bricks)%spec.SetSize() != 0 {
			t.Errorf("it made %+v", spec)
		}
		for index, found := range got.Members {
			if found.Stamp.Index != index || index >= 0 && spec.Bricks[index] != found.Place {
				t.Errorf("%s, with the stamp %+v, is member %d of %+v", found, found.Stamp, index, spec)
			}
		}
	})
}
