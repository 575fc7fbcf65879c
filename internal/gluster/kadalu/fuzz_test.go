package kadalu_test

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// checkPool fails for a spec that cannot be planned with until the API server has checked the rest.
func checkPool(t *testing.T, spec v1alpha1.StoragePoolSpec, bricks int) {
	if err := volfile.CheckOptions(spec.Options); err != nil || len(spec.Bricks) != bricks || spec.SetSize() < 1 || (spec.External != nil) != (spec.Type == v1alpha1.PoolExternal) {
		t.Errorf("%d bricks gave %+v: %v", bricks, spec, err)
	}
	for _, brick := range spec.Bricks {
		if brick.Device != "" && !strings.HasPrefix(brick.Device, "/dev/") {
			t.Errorf("it takes %q for a disk", brick.Device)
		}
	}
}

func FuzzParseRecord(f *testing.F) {
	const head = `{"volname":"p","volume_id":"5934C32F-FFF2-8C1A-CD2B-2A1F5A05D9B1","kadalu_version":"1.2.0",`
	f.Add(head + `"type":"Replica2","options":{"storage.reserve":"5","x":"y"},"bricks":[{"brick_index":1,"kube_hostname":"b","brick_device":"/dev/b"},{"pvc_name":"a"}]}`)
	f.Add(head + `"type":"Disperse","disperse":{"data":-1,"redundancy":1},"bricks":[{"host_brick_path":"/a"}]}`)
	f.Add(`{"volname":"e","type":"External","gluster_hosts":"a, b,a","gluster_volname":"v","gluster_options":"log-level=INFO"}`)
	f.Fuzz(func(t *testing.T, text string) {
		record, err := kadalu.ParseRecord(text)
		if err != nil {
			return
		}
		written, _ := json.Marshal(record)
		if again, err := kadalu.ParseRecord(string(written)); err != nil || !equality.Semantic.DeepEqual(again, record) {
			t.Errorf("%+v came back as %+v: %v", record, again, err)
		}
		spec, _, err := record.Pool()
		if err != nil {
			return
		}
		checkPool(t, spec, len(record.Bricks))
		for i, brick := range record.Bricks {
			if brick.Index != i || spec.Bricks[i].Path != brick.Path || spec.VolumeID == record.VolumeID && spec.External == nil {
				t.Errorf("brick %d of %+v became that of %+v", i, record, spec)
			}
		}
	})
}

func FuzzParseStorage(f *testing.F) {
	f.Add(`{"type":"Replica2","storage":[{"node":"a","device":"/dev/b"},{"pvc":"c"}],"tiebreaker":{"node":"a","path":"/t"},"options":[{"key":"storage.reserve","value":"5"}]}`)
	f.Add(`{"type":"Disperse","disperse":{"data":2147483647,"redundancy":1},"pvReclaimPolicy":"archive"}`)
	f.Add(`{"type":"External","details":{"gluster_hosts":["a,b"],"gluster_volname":"v"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		storage, err := kadalu.ParseStorage([]byte(`{"apiVersion":"kadalu-operator.storage/v1alpha1","metadata":{"name":"p"},"spec":` + text + "}"))
		if err != nil {
			return
		}
		if spec, err := storage.Pool(); err == nil {
			checkPool(t, spec, len(storage.Spec.Storage))
		}
	})
}
