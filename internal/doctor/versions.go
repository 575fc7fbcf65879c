package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// A span is the releases that Stowage is written for: from one, and before another.
type span struct {
	from, before *version.Version
	text         string
}

var (
	oldestKubernetes = version.MajorMinor(1, 30)
	knownRook        = span{version.MajorMinor(1, 18), version.MajorMinor(1, 21), "v1.18 to v1.20"}
	knownCeph        = span{version.MajorMinor(18, 0), version.MajorMinor(21, 0), "18 to 20"}
)

// unnamedRelease is that of an agent from before agents gave theirs.
const unnamedRelease = "unknown"

// Versions lists each distinct release that was seen.
type Versions struct {
	CLI string `json:"cli"`
	// Operator has images, since the operator reports no release of its own.
	Operator   []string `json:"operator,omitempty"`
	Agents     []string `json:"agents,omitempty"`
	Kubernetes string   `json:"kubernetes"`
	Runtimes   []string `json:"runtimes,omitempty"`
	Rook       []string `json:"rook,omitempty"`
	Ceph       []string `json:"ceph,omitempty"`
}

func versionsOf(s *State) Versions {
	v := Versions{CLI: s.CLI, Kubernetes: s.Kubernetes, Agents: slices.Collect(maps.Keys(s.agentReleases()))}
	for _, pod := range s.podsOf("operator") {
		v.Operator = append(v.Operator, pod.Spec.Containers[0].Image)
	}
	for i := range s.Nodes.Items {
		v.Runtimes = append(v.Runtimes, s.Nodes.Items[i].Status.NodeInfo.ContainerRuntimeVersion)
	}
	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		v.Rook, v.Ceph = append(v.Rook, cluster.rookReleases()...), append(v.Ceph, cluster.cephRelease())
	}
	for _, list := range []*[]string{&v.Operator, &v.Agents, &v.Runtimes, &v.Rook, &v.Ceph} {
		*list = distinct(*list)
	}
	return v
}

func distinct(texts []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), func(text string) bool { return text == "" })
}

// agentReleases names the nodes that run each release. It leaves out those that are offline, which cannot be upgraded.
func (s *State) agentReleases() map[string][]string {
	releases := map[string][]string{}
	if s.Settings == nil {
		return releases
	}
	offline := map[string]bool{}
	for i := range s.Nodes.Items {
		offline[s.Nodes.Items[i].Name] = isOffline(&s.Nodes.Items[i])
	}
	for _, node := range s.reporting() {
		if !offline[node.Name] {
			releases[releaseOf(node)] = append(releases[releaseOf(node)], node.Name)
		}
	}
	return releases
}

func isOffline(node *corev1.Node) bool { return inventory.StatusOf(node) == inventory.Offline }

func releaseOf(node *v1alpha1.StorageNode) string {
	if node.Status.Agent == nil {
		return unnamedRelease
	}
	return node.Status.Agent.Version
}

func (c *Cluster) rookReleases() (releases []string) {
	for i := range c.Deployments.Items {
		releases = append(releases, c.Deployments.Items[i].Labels[rook.VersionLabel])
	}
	return distinct(releases)
}

func (c *Cluster) cephRelease() string { return daemon.Release(c.view.Status.Version.Version) }

func checkVersions(s *State, r *Result) {
	r.blind(s.SettingsErr, s.StorageNodes.Err, s.Clusters.Err)
	if running, err := version.ParseGeneric(s.Kubernetes); !r.blind(err) && running.LessThan(oldestKubernetes) {
		r.found(Failure, "KubernetesTooOld", "Kubernetes", "it is %s, and Stowage needs %s or later", s.Kubernetes, oldestKubernetes).
			fix("Upgrade Kubernetes.")
	}
	releases := s.agentReleases()
	for _, release := range slices.Sorted(maps.Keys(releases)) {
		if release != s.CLI {
			checkSkew(s, r, release, releases[release])
		}
	}
	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		r.blind(cluster.Deployments.Err)
		knownRook.check(r, cluster, "Rook", cluster.rookReleases())
		knownCeph.check(r, cluster, "Ceph", distinct([]string{cluster.cephRelease()}))
		if n := len(cluster.view.Status.Ceph.Versions.Overall); n > 1 {
			r.found(Warning, "CephMixed", cluster.String(), "its daemons run %d releases of Ceph", n).
				fix("Let the upgrade end before you remove or replace an OSD. This shows who is behind:", stowageIn(cluster.GetNamespace(), "ps")...)
		}
	}
}

func checkSkew(s *State, r *Result, release string, nodes []string) {
	skew := r.found(Warning, "VersionSkew", inventory.Some(nodes), "the agent is release %s, and this program is %s", release, s.CLI)
	ours, ourErr := version.ParseSemantic(s.CLI)
	theirs, theirErr := version.ParseSemantic(release)
	switch {
	case ourErr == nil && theirErr == nil && ours.LessThan(theirs):
		skew.fix("Use release " + release + " of this program; an install from this one would be a downgrade.")
	case s.Settings.ImageChosen:
		skew.fix(fmt.Sprintf("The installation keeps the image %s. Run `stowage install --image IMAGE` with this release's.", s.Settings.Image))
	default:
		skew.fix("Bring the cluster to this release:", "stowage", "install")
	}
}

func (known span) check(r *Result, cluster *Cluster, product string, releases []string) {
	var untried []string
	for _, release := range releases {
		if v, err := version.ParseGeneric(release); err != nil || v.LessThan(known.from) || v.AtLeast(known.before) {
			untried = append(untried, release)
		}
	}
	if len(untried) > 0 {
		r.found(Warning, product+"Untried", cluster.String(), "it runs %s %s, and Stowage is written for %s", product, strings.Join(untried, " and "), known.text).
			fix("Upgrade whichever is older. Until then, try each change with --dry-run first.")
	}
}
