package rebuild_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/rebuild"
)

func TestTheStorageOfASetInTransitDecidesItsFate(t *testing.T) {
	for _, c := range []struct {
		state v1alpha1.SetState // none if the description is older than the set
		// storage has a letter for each brick given of set 1: blank, hollow, or with files.
		storage string
		members int
		says    string
	}{
		{"", "bbb", 3, "left out"},
		{"", "hbh", 3, "left out"},
		{"", "fff", 6, "is opened"},
		{"", "", 0, "may hold files"},
		{v1alpha1.SetNew, "hhh", 3, "left out"},
		{v1alpha1.SetStandby, "hhh", 3, "left out"},
		{v1alpha1.SetStandby, "hff", 6, "is opened"},
		{v1alpha1.SetStandby, "hh", 0, "may hold files"},
		{v1alpha1.SetStandby, "fbb", 0, "cannot serve"},
		{v1alpha1.SetClosed, "hhh", 6, "[] <nil>"},
		{v1alpha1.SetClosed, "bbb", 0, "cannot serve"},
	} {
		given := scatter(&v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica3}, 2)[:3+len(c.storage)]
		described := given[0].Pool
		described.Serial, described.Generations = 1, make([]int32, 3)
		if c.state != "" {
			described.Generations, described.SetStates = make([]int32, 6), []v1alpha1.SetInTransit{{Set: 1, State: c.state}}
		}
		for i, holds := range c.storage {
			switch holds {
			case 'f':
				given[3+i].Names = 1
			case 'b':
				given[3+i].Finding = brick.Finding{Blank: true}
			}
		}
		got, err := rebuild.Arrange(given)
		if len(got.Members) != c.members || !strings.Contains(fmt.Sprint(got.Warnings, err), c.says) {
			t.Errorf("%+v: got %d members, the warnings %q and the error %v", c, len(got.Members), got.Warnings, err)
		} else if err == nil && slices.Equal(got.Pool.Spec.RemovedSets, []int32{1}) != (c.members == 3) {
			t.Errorf("%+v: the removed sets are %v", c, got.Pool.Spec.RemovedSets)
		}
	}
}
