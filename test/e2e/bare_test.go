//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/test/rig"
)

// TestWithoutRook leaves Stowage installed, so that the tests after it show an operator noticing Rook's arrival.
func TestWithoutRook(t *testing.T) {
	r := fresh(t, installed).rig
	t.Run("hosts and status", func(t *testing.T) { hostsAndStatus(user{t, r}) })
	t.Run("disks", func(t *testing.T) { disksComeAndGo(user{t, r}) })
	t.Run("an agent writes only its own node", func(t *testing.T) { agentIsConfined(user{t, r}) })
	t.Run("upgrade", func(t *testing.T) { upgrade(user{t, r}) })
	t.Run("under Helm", func(t *testing.T) { underHelm(user{t, r}) })
	t.Run("uninstall", func(t *testing.T) { uninstall(user{t, r}) })
}

func hostsAndStatus(u user) {
	u.stowage("host", "label", "add", "n2", "fast")
	var hosts []string
	for _, host := range list[struct {
		Hostname string
		Labels   []string
	}](u, "host", "ls") {
		hosts = append(hosts, fmt.Sprint(host.Hostname, host.Labels))
	}
	u.equal([]string{"n1[]", "n2[fast]", "n3[]"}, hosts)
	u.stowage("host", "label", "rm", "n2", "fast")
	u.contains(u.stowage("status"), "no CephCluster", "6 available")
	u.refused("needs Rook", "ps")
}

func disksComeAndGo(u user) {
	for _, node := range u.rig.Nodes() {
		disks, err := u.rig.Disks(node)
		u.must(err)
		var free []string
		for _, d := range u.devices(node) {
			if d.Available {
				free = append(free, d.Path)
			}
		}
		u.equal([]string{disks[0].Path, disks[1].Path}, free)
	}

	disk := u.plug("n2", 7)
	u.awaitDevice(disk, "to be free", func(d *device) bool { return d != nil && d.Available })
	u.onNode("n2", "mkswap", disk.Path)
	u.awaitDevice(disk, "to be in use", func(d *device) bool {
		return d != nil && !d.Available && strings.Contains(strings.Join(d.Rejected, " "), "swap")
	})
	u.must(u.rig.PullDisk(u.Context(), "n2", disk.Path))
	u.awaitDevice(disk, "to go", func(d *device) bool { return d == nil })
}

func agentIsConfined(u user) {
	own := settings.Default()
	agents := u.stowagePods("agent")
	pod := agents[slices.IndexFunc(agents, func(p corev1.Pod) bool { return p.Spec.NodeName == "n1" })]
	admin, err := u.rig.RESTConfig()
	u.must(err)
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = strings.TrimSpace(u.kubectl("create", "token", "-n", own.Namespace, own.ServiceAccounts.Agent,
		"--bound-object-kind=Pod", "--bound-object-name="+pod.Name))
	agent, err := client.New(config, client.Options{Scheme: kube.Scheme()})
	u.must(err)
	write := func(node string) error {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"disks": null}}`))
		return agent.Status().Patch(u.Context(), &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: node}}, patch, client.DryRunAll)
	}
	u.must(write("n1"))
	if err := write("n2"); !apierrors.IsForbidden(err) {
		u.Fatalf("n1's agent wrote n2's StorageNode: got %v, want a refusal", err)
	}
}

// logsAt fails unless the operator and every agent have this log level.
func (u user) logsAt(level string) error {
	u.Helper()
	want := corev1.EnvVar{Name: settings.LogLevelVariable, Value: level}
	for _, pod := range slices.Concat(u.stowagePods("agent"), u.stowagePods("operator")) {
		if !slices.Contains(pod.Spec.Containers[0].Env, want) {
			return fmt.Errorf("pod %s does not log at %s", pod.Name, level)
		}
	}
	return nil
}

func upgrade(u user) {
	for line := range strings.Lines(u.stowage("install")) {
		u.contains(line, "no change")
	}
	u.stowage("install", "--log-level", "debug", "--wait")
	u.must(u.logsAt("debug")) // at once, since the command has waited
	if !u.devices("n1", "--refresh")[0].Available {
		u.Error("the upgrade forgot --allow-devices")
	}
}

func uninstall(u user) {
	u.stowage("uninstall", "--yes")
	u.eventually("Stowage's pods to go", func() error {
		if left := u.kubectl("get", "pods", "-n", home, "-o", "name"); left != "" {
			return fmt.Errorf("there are still %s", left)
		}
		return nil
	})
	u.contains(u.kubectl("get", "storagenodes", "-o", "name"), "n1", "n2", "n3")
	u.stowage("uninstall", "--yes")
	u.stowage(rig.InstallArgs...)
	u.equal(len(u.rig.Nodes()), len(u.stowagePods("agent")))
}
