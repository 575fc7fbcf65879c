package doctor

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
)

// firstWithNRI goes by the runtime's name, as a kubelet reports it.
var firstWithNRI = map[string]*version.Version{"containerd": version.MajorMinor(1, 7), "cri-o": version.MajorMinor(1, 26)}

// lacking returns the nodes whose agent does not find something, and records those whose agent cannot tell.
func (s *State) lacking(r *Result, presence func(*v1alpha1.AgentStatus) v1alpha1.Presence) (nodes []*v1alpha1.StorageNode) {
	if s.withoutAgents(r) {
		return nil
	}
	var silent []string
	for _, node := range s.reporting() {
		switch agent := node.Status.Agent; {
		case agent == nil || presence(agent) == "":
			silent = append(silent, node.Name)
		case presence(agent) == v1alpha1.Absent:
			nodes = append(nodes, node)
		}
	}
	if len(silent) > 0 {
		r.blind(fmt.Errorf("the agent on %s does not say: it is of an older release, or cannot see its host's root", inventory.Some(silent)))
	}
	return nodes
}

func checkKubelet(s *State, r *Result) {
	for _, node := range s.lacking(r, func(a *v1alpha1.AgentStatus) v1alpha1.Presence { return a.KubeletDir }) {
		r.blind(s.Pools.Err)
		r.found(failureIf(len(s.Pools.Items) > 0 || node.Spec.Cores != nil), "NoKubeletDir", node.Name, "%s is not its kubelet's folder, which pools and cores need", s.Settings.KubeletDir).
			fix("Run `stowage install --kubelet-dir DIR` with the kubelet's --root-dir.")
	}
}

func checkFUSE(s *State, r *Result) {
	for _, node := range s.lacking(r, func(a *v1alpha1.AgentStatus) v1alpha1.Presence { return a.FUSE }) {
		r.blind(s.Pools.Err)
		r.found(failureIf(len(s.Pools.Items) > 0), "NoFUSE", node.Name, "it has no /dev/fuse, so no pod there can use a pool").
			fix("On the host, run `modprobe fuse`, and name fuse in /etc/modules-load.d.")
	}
}

func checkNRI(s *State, r *Result) {
	r.blind(s.Nodes.Err)
	tooOld := map[string]bool{}
	for i := range s.Nodes.Items {
		node := &s.Nodes.Items[i]
		if runtime := node.Status.NodeInfo.ContainerRuntimeVersion; isLinux(node) && predatesNRI(runtime) {
			tooOld[node.Name] = true
			r.found(failureIf(node.Labels[v1alpha1.CoreLayoutLabel] != ""), "RuntimeTooOld", node.Name, "its runtime, %s, has no NRI, which core layouts need", runtime).
				fix("Move it to containerd 1.7 or CRI-O 1.26, or later.")
		}
	}
	for _, node := range s.lacking(r, func(a *v1alpha1.AgentStatus) v1alpha1.Presence { return a.NRI }) {
		if !tooOld[node.Name] {
			r.found(failureIf(node.Spec.Cores != nil), "NoNRI", node.Name, "its runtime offers no NRI at /run/nri/nri.sock, which core layouts need").
				fix(`For containerd, set disable = false under [plugins."io.containerd.nri.v1.nri"] in its config.toml; for CRI-O, enable_nri = true. Then restart it.`)
		}
	}
}

func predatesNRI(runtime string) bool {
	name, release, _ := strings.Cut(runtime, "://")
	running, err := version.ParseGeneric(release)
	return name == "docker" || err == nil && firstWithNRI[name] != nil && running.LessThan(firstWithNRI[name])
}
