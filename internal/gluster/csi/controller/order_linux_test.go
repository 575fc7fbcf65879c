package controller

import (
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volume"
)

func TestAClassMayHaveKadalusParameters(t *testing.T) {
	object := &v1alpha1.StoragePool{Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, SingleVolume: true}}
	object.Name = "whole"
	for want, parameters := range map[bool]map[string]string{
		true: {"storage_name": "whole", "single_pv_per_pool": "True"},
		// The claim's annotation gives the pool, and its owner can edit that.
		false: {"storage_name": "other", v1alpha1.PoolParameter: "whole"},
	} {
		var o order
		if err := o.readParameters(parameters); err != nil || o.matches(newPool(object, "")) != want {
			t.Errorf("%v: error %v, and want a match: %t", parameters, err, want)
		}
	}
	var o order
	if err := o.readParameters(map[string]string{"pv_type": "Block"}); err != nil || o.record.Kind != volume.Image {
		t.Errorf("pv_type gave the kind %q, and the error %v", o.record.Kind, err)
	}
}

func TestOnlyAClassCanNameAPoolThatIsOneVolume(t *testing.T) {
	for _, c := range []struct {
		parameters   map[string]string
		single, want bool
	}{
		{map[string]string{v1alpha1.PoolParameter: "p"}, true, true},
		{map[string]string{}, true, false},
		{map[string]string{v1alpha1.PoolParameter: "p", UnnamedPoolParameter: "true"}, true, false},
		{map[string]string{v1alpha1.PoolParameter: "p", UnnamedPoolParameter: "true", "storage_name": "p"}, true, true},
		{map[string]string{v1alpha1.PoolParameter: "p", UnnamedPoolParameter: "true"}, false, true},
		{map[string]string{v1alpha1.PoolParameter: "q", UnnamedPoolParameter: "true"}, false, false},
	} {
		object := &v1alpha1.StoragePool{Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica1, SingleVolume: c.single}}
		object.Name = "p"
		var o order
		if err := o.readParameters(c.parameters); err != nil || o.matches(newPool(object, "")) != c.want {
			t.Errorf("%+v: error %v", c, err)
		}
	}
}
