package listings

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/overview"
	"github.com/stowage-dev/stowage/test/shared"
)

func recorded[T any](t *testing.T, name string) T {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(shared.Path(t, "rook-live"), name))
	if err != nil {
		t.Fatal(err)
	}
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// loadRecording stores the recorded cluster as it was, in its own namespace.
func loadRecording(t *testing.T) {
	t.Helper()
	shared.Path(t, "rook-live")
	if err := server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "rook-ceph"}}); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{"node", "cephcluster", "cephfilesystem", "cephnfs", "cephobjectstore", "configmap", "deployment", "pod"} {
		for _, object := range recorded[struct{ Items []*unstructured.Unstructured }](t, kind+".json").Items {
			object.SetResourceVersion("")
			object.SetUID("")
			object.SetFinalizers(nil)
			create(t, object)
		}
	}
}

func TestRecordedCluster(t *testing.T) {
	loadRecording(t)
	t.Run("host ls", func(t *testing.T) {
		hosts := asJSON[[]inventory.Host](t, admin(), "host", "ls")
		for i, want := range recorded[[]inventory.Host](t, "ceph/orch-host-ls.json") {
			if got := hosts[i]; got.Hostname != want.Hostname || !strings.HasPrefix(want.Addr, got.Addr) || got.Status != "" {
				t.Errorf("got %+v, and Ceph has %+v", got, want)
			}
		}
		contains(t, admin().OK(t, "device", "ls").Stderr, "n1, n2, n3", "may be stale")
	})
	t.Run("ps", checkRecordedDaemons)
	t.Run("ls", func(t *testing.T) {
		var got []string
		for _, s := range asJSON[[]overview.Service](t, admin(), "ls") {
			got = append(got, fmt.Sprintf("%s %d/%d %v", s.Name, s.Status.Running, s.Status.Size, s.Status.Ports))
		}
		want := []string{
			"ceph-exporter 0/3 [9926]", "crash 3/3 []", "mds.myfs 2/2 []", "mgr 1/1 [6800 7000 9283]",
			"mon 1/1 [3300 6789]", "nfs.my-nfs 0/1 [2049]", "osd 3/3 []", "rgw.my-store 1/1 [80]",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
	t.Run("export", checkExportIsNoChange)
	t.Run("status", func(t *testing.T) {
		contains(t, admin().OK(t, "status").Stdout, "HEALTH_WARN", "RECENT_MGR_MODULE_CRASH", "nfs.my-nfs-a", "of 30.0 GiB", "osd 3/3")
	})
}

// checkRecordedDaemons agrees with Ceph's own module, except where that is known to be wrong.
func checkRecordedDaemons(t *testing.T) {
	ours, cephs := asJSON[[]daemon.Daemon](t, admin(), "ps"), recorded[[]daemon.Daemon](t, "ceph/orch-ps.json")
	if len(ours) != len(cephs) {
		t.Errorf("%d daemons, and Ceph has %d", len(ours), len(cephs))
	}
	names := map[string]bool{}
	for _, d := range ours {
		if names[d.Name] || d.Version != "18.2.7" {
			t.Errorf("%s is listed twice, or its version %q is wrong", d.Name, d.Version)
		}
		names[d.Name] = true
		if looping := d.Type == "nfs" || d.Type == "ceph-exporter"; looping != (d.Status == daemon.Error) || looping != strings.HasPrefix(d.Reason, "CrashLoopBackOff") {
			t.Errorf("%s is %s: %s", d.Name, d.Status, d.Reason)
		}
		if d.Type == "nfs" && (d.RADOSConfig != "rados://.nfs/my-nfs/conf-nfs.my-nfs" || !strings.Contains(d.Reason, "nfs-ganesha exited with code 2")) {
			t.Errorf("%s is %+v", d.Name, d)
		}
		same := func(c daemon.Daemon) bool {
			return c.Hostname == d.Hostname && c.ImageName == d.ImageName && c.Service == d.Service && (c.Name == d.Name || d.Type == "rgw")
		}
		if d.Type != "crash" && d.Type != "ceph-exporter" && !slices.ContainsFunc(cephs, same) {
			t.Errorf("Ceph has nothing like %+v", d)
		}
	}
}
