package agent_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/agent"
	"github.com/stowage-dev/stowage/internal/claim"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/fakehost"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(m, &server, apiserver.Options{Stowage: true}) }

var must = expect.NoError

// start runs an agent until the test ends or stop is called.
func start(t *testing.T, name string, m *fakehost.Machine, adjustments ...func(*agent.Options)) (stop func()) {
	return startWith(t, server.Config, name, m, adjustments...)
}

func startWith(t *testing.T, config *rest.Config, name string, m *fakehost.Machine, adjustments ...func(*agent.Options)) (stop func()) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: "host-" + name}}}
	must(t, client.IgnoreAlreadyExists(server.Client.Create(t.Context(), node)))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		options := agent.Options{Node: name, Host: m.Host, Interval: 20 * time.Millisecond, Patience: time.Minute, KubeletDir: "/var/lib/kubelet"}
		for _, adjust := range adjustments {
			adjust(&options)
		}
		if err := agent.Start(ctx, config, options); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return stop
}

func summary(node *v1alpha1.StorageNode) string {
	var disks []string
	for _, disk := range node.Status.Disks {
		disks = append(disks, fmt.Sprint(disk.Name, disk.Unavailable))
	}
	return strings.Join(disks, " ")
}

func await(t *testing.T, name string, done func(*v1alpha1.StorageNode) bool) (node *v1alpha1.StorageNode) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		node = &v1alpha1.StorageNode{}
		err := server.Client.Get(ctx, client.ObjectKey{Name: name}, node)
		return err == nil && done(node), client.IgnoreNotFound(err)
	})
	if err != nil {
		t.Fatalf("%v; the node has %s", err, summary(node))
	}
	return node
}

func shows(want string) func(*v1alpha1.StorageNode) bool {
	return func(node *v1alpha1.StorageNode) bool { return node.Status.ObservedAt != nil && summary(node) == want }
}

func TestFollowsTheDisksAndKeepsClaims(t *testing.T) {
	m := fakehost.New(t)
	start(t, "follow", m)
	await(t, "follow", shows(""))
	m.AttachSATA("sda")
	await(t, "follow", shows("sda[]"))
	must(t, claim.Change(t.Context(), server.Client, "follow", func(node *v1alpha1.StorageNode) error {
		return claim.Take(node, v1alpha1.Claim{DiskID: "naa.5000sda", Kind: v1alpha1.ClaimHeld, Name: "test"})
	}))
	m.Write("sda", 0, "XFSB")
	node := await(t, "follow", shows("sda[has a signature: xfs]"))
	if len(node.Spec.Claims) != 1 {
		t.Errorf("claims: %v", node.Spec.Claims)
	}
	must(t, server.Client.Delete(t.Context(), node))
	await(t, "follow", shows("sda[has a signature: xfs]"))
	m.Remove("sys/block/sda")
	await(t, "follow", shows(""))
}

func TestARefreshRereadsAndASettledNodeSeesNoWrites(t *testing.T) {
	m := fakehost.New(t)
	m.AttachSATA("sda")
	stop := start(t, "refresh", m)
	node := await(t, "refresh", shows("sda[]"))
	m.WriteUnseen("sda", 0, "XFSB")
	_, err := kube.Update(t.Context(), server.Client, node, func() error {
		node.Annotations = map[string]string{v1alpha1.RefreshAnnotation: "now"}
		return nil
	})
	must(t, err)
	node = await(t, "refresh", func(node *v1alpha1.StorageNode) bool { return node.Status.RefreshToken == "now" })
	if got := summary(node); got != "sda[has a signature: xfs]" {
		t.Errorf("the token came with %s", got)
	}

	// Any write would bring observedAt back to the present.
	stop()
	node.Status.ObservedAt = new(metav1.Unix(1, 0))
	must(t, server.Client.Status().Update(t.Context(), node))
	start(t, "refresh", m)
	for range 3 {
		m.Opens("sda")
		m.Write("sda", 1<<33, "file data")
		await(t, "refresh", func(*v1alpha1.StorageNode) bool { return m.Opens("sda") > 0 })
	}
	if after := await(t, "refresh", shows(summary(node))); after.ResourceVersion != node.ResourceVersion {
		t.Errorf("the agent wrote %+v", after.Status)
	}
}

func TestPublishesHealthAndWhatTheNodeOffers(t *testing.T) {
	m := fakehost.New(t)
	m.AttachSATA("sda")
	m.File("proc/1/root/dev/fuse", "")
	m.File("proc/1/root/data/kubelet/plugins_registry/csi.sock", "")
	m.Link("proc/1/root/var/lib/kubelet", "/data/kubelet")
	start(t, "health", m, func(o *agent.Options) {
		o.Health = agent.HealthOptions{Interval: time.Hour, Patience: time.Minute, Read: func(context.Context, *v1alpha1.Disk) (v1alpha1.DiskHealth, error) {
			return v1alpha1.DiskHealth{State: v1alpha1.DiskWarn, MediaErrors: 10}, nil
		}}
	})
	node := await(t, "health", func(n *v1alpha1.StorageNode) bool {
		return len(n.Status.Disks) == 1 && n.Status.Disks[0].Health.Ailing()
	})
	if got := *node.Status.Agent; got.Version == "" || got.FUSE != v1alpha1.Present || got.KubeletDir != v1alpha1.Present || got.NRI != v1alpha1.Absent {
		t.Errorf("the agent says %+v", got)
	}
	m.File("proc/1/root/run/nri/nri.sock", "")
	await(t, "health", func(n *v1alpha1.StorageNode) bool { return n.Status.Agent.NRI == v1alpha1.Present })
}

// failing fails the test with whatever is written to it.
type failing struct{ *testing.T }

func (f failing) Write(line []byte) (int, error) {
	f.Errorf("%s", line)
	return len(line), nil
}

func TestStartsWithoutAnErrorAfterUnrelatedWrites(t *testing.T) {
	slog.SetDefault(slog.New(slog.NewTextHandler(failing{t}, &slog.HandlerOptions{Level: slog.LevelError})))
	defer slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	stop := start(t, "clean", fakehost.New(t))
	await(t, "clean", shows(""))
	// A write of the agent's own would bring the server's cache up to date, so the second start is the test.
	stop()
	server.Namespace(t)
	defer start(t, "clean", fakehost.New(t))()
	time.Sleep(4 * time.Second) // the server takes three to give up on a watch
}

func createVolume(t *testing.T, name, path, host string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path}},
		NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{host}}},
		}}}},
	}}
	must(t, server.Client.Create(t.Context(), volume))
	return volume
}

func TestLocalVolumesOwnTheirDisks(t *testing.T) {
	m := fakehost.New(t)
	m.AttachSATA("sda")
	m.AttachSATA("sdb")
	m.Link("dev/disk/by-id/wwn-a", "../../sda")
	m.Link("proc/1/root/mnt/disks/a", "/dev/disk/by-id/wwn-a")
	createVolume(t, "linked", "/mnt/disks/a", "host-volumes")
	createVolume(t, "elsewhere", "/dev/sdb", "host-other")
	start(t, "volumes", m)
	const linked = "sda[belongs to PersistentVolume linked]"
	if first := summary(await(t, "volumes", func(n *v1alpha1.StorageNode) bool { return n.Status.ObservedAt != nil })); first != linked+" sdb[]" {
		t.Errorf("first published %s", first)
	}
	late := createVolume(t, "late", "/dev/sdb", "host-volumes")
	await(t, "volumes", shows(linked+" sdb[belongs to PersistentVolume late]"))
	late.Finalizers = nil // no controller runs that would lift the protection
	must(t, server.Client.Update(t.Context(), late))
	must(t, server.Client.Delete(t.Context(), late))
	await(t, "volumes", shows(linked+" sdb[]"))
}
