//go:build linux

package prepare

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func TestStateOfTheID(t *testing.T) {
	old, successor := nodetask.OSD{ClusterFSID: "ours", ID: 3, UUID: "old"}, nodetask.OSD{ClusterFSID: "ours", ID: 3, UUID: "new"}
	for _, test := range []struct {
		fsid, osds string
		want       idState
		wantErr    string
	}{
		{fsid: "ours", osds: `{"osd": 3, "uuid": "0", "state": ["destroyed", "exists"]}`, want: vacant},
		{fsid: "ours", osds: `{"osd": 4, "uuid": "other", "state": ["exists", "up"]}`, want: vacant},
		{fsid: "ours", osds: `{"osd": 3, "uuid": "new", "state": ["exists", "new"]}`, want: registered},
		{fsid: "ours", osds: `{"osd": 3, "uuid": "new", "state": ["exists", "new", "up"]}`, want: started},
		{fsid: "ours", osds: `{"osd": 3, "uuid": "new", "state": ["exists"]}`, want: started},
		{fsid: "ours", osds: `{"osd": 3, "uuid": "other", "state": ["exists", "new"]}`, wantErr: "belongs to another OSD"},
		{fsid: "ours", osds: `{"osd": 3, "uuid": "old", "state": ["exists"]}`, wantErr: "osd.3 (old) has not been destroyed"},
		{fsid: "ours", osds: `{"osd": 9, "uuid": "old", "state": ["exists"]}`, wantErr: "osd.9 (old) has not been destroyed"},
		{fsid: "theirs", wantErr: "those of cluster theirs"},
	} {
		var dump client.OSDMap
		if err := json.Unmarshal([]byte(`{"fsid": "`+test.fsid+`", "osds": [`+test.osds+`]}`), &dump); err != nil {
			t.Fatal(err)
		}
		got, err := stateIn(&dump, old, successor)
		if got != test.want || (err == nil) != (test.wantErr == "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
			t.Errorf("%s: state %d, %v; want %d, %q", test.osds, got, err, test.want, test.wantErr)
		}
	}
}
