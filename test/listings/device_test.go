package listings

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/rookpods"
)

// publishDisks gives stor-a an OSD of the group bulk, a blank disk, and a blank disk that is held.
func publishDisks(t *testing.T) *v1alpha1.StorageNode {
	t.Helper()
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: "stor-a"}}
	node.Status.ObservedAt = new(metav1.Unix(1e9, 0))
	rookpods.AddOSDDisk(node, 2, "bulk")
	rookpods.AddDisk(node).Model = "EVIL\x1b[2J"
	held := rookpods.AddDisk(node)
	node.Spec.Claims = append(node.Spec.Claims, v1alpha1.Claim{DiskID: held.ID, Kind: v1alpha1.ClaimHeld, Name: "the removal of osd.5"})
	create(t, node)
	return node
}

func discovery(namespace, node, devices string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "local-device-", Labels: map[string]string{"app": "rook-discover", "rook.io/node": node}},
		Data:       map[string]string{"devices": devices},
	}
}

const discoveredDisks = `[
	{"name": "sdb", "size": 1099511627776, "rotational": true, "filesystem": "xfs", "mountpoint": "/srv", "serial": "B", "Partitions": null},
	{"name": "nvme0n1", "size": 1099511627776, "empty": true, "model": "FAST_1", "serial": "N", "devLinks": "/dev/disk/by-id/nvme-N /dev/disk/by-path/p",
	 "cephVolumeData": "{\"path\":\"/dev/nvme0n1\",\"available\":true,\"rejected_reasons\":[],\"sys_api\":{\"model\":\"FAST 1\",\"size\":1099511627776.0},\"lvs\":[]}"},
	{"name": "sdc", "size": 1024, "empty": true,
	 "cephVolumeData": "{\"available\":false,\"rejected_reasons\":[\"Insufficient space (<5GB)\"]}"}
]`

func TestDeviceList(t *testing.T) {
	threeHosts(t)
	publishDisks(t)
	namespace := server.Namespace(t)
	create(t, discovery(namespace, "stor-b.example.test", discoveredDisks), discovery(namespace, "stor-a", discoveredDisks))

	all := admin().OK(t, "device", "ls", "--wide")
	clitest.Golden(t, "device-ls.txt", all.Stdout+all.Stderr)
	clitest.Golden(t, "device-ls.yaml", admin().OK(t, "device", "ls", "-o", "yaml").Stdout)
	wantRows(t, admin(), map[string]string{
		"device ls stor-a stor-a":    "stor-a stor-a stor-a",
		"device ls --label mon":      "stor-a stor-a stor-a",
		"device ls edge --label mon": "",
	})

	contains(t, admin().OK(t, "device", "ls", "stor-a", "--summary").Stdout, "\nHosts: 1. Disks: 3 hdd, 0 ssd; 1 available.\n")

	t.Setenv("ROOK_OPERATOR_NAMESPACE", server.Namespace(t))
	wantRows(t, admin(), map[string]string{"device ls stor-b.example.test": ""})
}

func TestDamagedDiscoveryHidesNoOtherHost(t *testing.T) {
	threeHosts(t)
	namespace := server.Namespace(t)
	create(t, discovery(namespace, "stor-a", discoveredDisks), discovery(namespace, "edge", "[{"))
	result := admin().OK(t, "device", "ls")
	contains(t, result.Stderr, "ConfigMap "+namespace+"/local-device-", "is damaged")
	contains(t, result.Stdout, "/dev/nvme0n1")
}

func TestDeviceRefresh(t *testing.T) {
	threeHosts(t)
	node := publishDisks(t)
	contains(t, admin().OK(t, "device", "ls", "stor-a", "--refresh", "--timeout", "1ms").Stderr, "no answer within 1ms from the agent on stor-a")

	token := func() string {
		if err := server.Client.Get(t.Context(), client.ObjectKeyFromObject(node), node); err != nil {
			t.Error(err)
		}
		return node.Annotations[v1alpha1.RefreshAnnotation]
	}
	unanswered := token()
	var agent sync.WaitGroup
	defer agent.Wait()
	agent.Go(func() {
		// Only the test's own goroutine may end it, as expect.Until would.
		renewed := func(context.Context) (bool, error) { return token() != unanswered, nil }
		if err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, renewed); err != nil {
			t.Errorf("waiting for a new token: %v", err)
			return
		}
		rookpods.AddDisk(node)
		node.Status.RefreshToken = node.Annotations[v1alpha1.RefreshAnnotation]
		if err := server.Client.Status().Update(t.Context(), node); err != nil {
			t.Error(err)
		}
	})
	devices := asJSON[[]inventory.HostDevices](t, admin(), "device", "ls", "stor-a", "--refresh", "--timeout", "2m")[0].Devices
	if len(devices) != 4 || !strings.HasSuffix(devices[3].Path, "sdd") {
		t.Errorf("the listing did not wait for the fresh look: %+v", devices)
	}
}

func TestDeviceListShowsHealth(t *testing.T) {
	threeHosts(t)
	node := &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: "stor-a"}}
	rookpods.AddDisk(node).Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskWarn, Reasons: []string{"worn"}, WearPercent: new(int32(93))}
	create(t, node)
	for format, phrases := range map[string][]string{
		"plain": {"HEALTH", "Warn"},
		"wide":  {"WEAR", "93%"},
		"json":  {`"health":"Warn"`, `"wear_level":0.93`, `"health_reasons":["worn"]`},
	} {
		out := admin().OK(t, "device", "ls", "stor-a", "-o", format).Stdout
		for _, phrase := range phrases {
			if !strings.Contains(out, phrase) {
				t.Errorf("no %s in:\n%s", phrase, out)
			}
		}
	}
}
