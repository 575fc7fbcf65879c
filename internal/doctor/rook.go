package doctor

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/kube"
)

var kernelName = regexp.MustCompile(`^(/dev/)?(sd[a-z]+|vd[a-z]+|nvme\d+n\d+p?)\d*$`)

func checkRook(s *State, r *Result) {
	if s.withoutCeph(r) {
		return
	}
	if !r.blind(s.RookOperators.Err) && !slices.ContainsFunc(s.RookOperators.Items, func(pod corev1.Pod) bool { return kube.PodReady(&pod) }) {
		r.found(Failure, "RookDown", "Rook's operator", "it has no ready pod, so no change to a service or an OSD takes effect").
			fix("Scale it up, or remove what holds it back. Stowage never needs it stopped.", "kubectl", "get", "deployments", "--all-namespaces", "--field-selector", "metadata.name=rook-ceph-operator")
	}
	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		checkSettings(r, cluster)
		checkHeeded(s, r, cluster)
		checkSelection(r, cluster)
		checkDevices(r, cluster)
		checkFences(s, r, cluster)
	}
}

// patch is the fix of a setting, which is undone unless it is made where the setting comes from.
func (c *Cluster) patch(d draft, field, value string) {
	if tool, owned := rook.FieldManagedBy(c, "spec", field); owned {
		d.fix(fmt.Sprintf("Set spec.%s to %s in the source of %s.", field, value, tool))
		return
	}
	d.fix("Change that setting:", c.kubectl("patch", "--type=merge", "--patch", fmt.Sprintf(`{"spec":{%q:%s}}`, field, value))...)
}

func checkSettings(r *Result, c *Cluster) {
	spec := &c.view.Spec
	if spec.CleanupPolicy.Confirmation != "" {
		c.patch(r.found(Failure, "CleanupArmed", c.String(), "cleanupPolicy is confirmed, so Rook has stopped looking after it, and erases its disks if it is deleted"),
			"cleanupPolicy", `{"confirmation":""}`)
	}
	if spec.RemovesOSDs {
		c.patch(r.found(Warning, "RookRemovesOSDs", c.String(), "removeOSDsIfOutAndSafeToRemove is true, so Rook would delete an OSD's Deployment in mid-removal, and Stowage starts none"),
			"removeOSDsIfOutAndSafeToRemove", "false")
	}
	checkPause(r, c)
	if spec.Network.Provider == "multus" {
		r.found(Note, "Multus", c.String(), "it uses Multus, and Stowage's Ceph client has only the pod network").
			fix("Make sure that pods can reach the monitors and managers, or `stowage osd` and `stowage host` cannot ask Ceph.")
	}
	if tool, owned := rook.FieldManagedBy(c, "spec", "storage"); owned {
		r.found(Note, "GitOps", c.String(), "%s owns spec.storage, and would undo Stowage's changes to it", tool).
			fix("Commit the patches that drive groups and removals print, or take spec.storage out of that source.")
	}
}

func (c *Cluster) pauseLabels() (labels []string) {
	// Rook heeds this one since v1.18.9, whatever its value.
	if _, fenced := c.GetLabels()[rook.FenceLabel]; fenced {
		labels = append(labels, rook.FenceLabel)
	}
	if c.GetLabels()[rook.PauseLabel] == "true" {
		labels = append(labels, rook.PauseLabel)
	}
	return labels
}

func checkPause(r *Result, c *Cluster) {
	for _, label := range c.pauseLabels() {
		r.found(Warning, "RookPaused", c.String(), "it has the label %s, so Rook ignores every change, new disks included", label).
			fix("Take the label off:", c.kubectl("label", label+"-")...)
	}
}

// checkHeeded finds a change that Rook passed over. It does not look again when it is unpaused, and the phase stays Ready.
func checkHeeded(s *State, r *Result, c *Cluster) {
	status := &c.view.Status
	behind := status.Phase == "Ready" && status.ObservedGeneration > 0 && status.ObservedGeneration < c.GetGeneration()
	justChanged := slices.ContainsFunc(c.GetManagedFields(), func(write metav1.ManagedFieldsEntry) bool {
		return write.Subresource == "" && write.Time != nil && s.Now.Sub(write.Time.Time) < firstLookPatience
	})
	if !behind || justChanged || len(c.pauseLabels()) > 0 || c.view.Spec.CleanupPolicy.Confirmation != "" {
		return
	}
	// With no operator at work, RookDown gives the cause.
	namespace := ""
	for i := range s.RookOperators.Items {
		if pod := &s.RookOperators.Items[i]; kube.PodReady(pod) && namespace != c.GetNamespace() {
			namespace = pod.Namespace
		}
	}
	if namespace != "" {
		r.found(Warning, "ChangeIgnored", c.String(), "its spec is at generation %d, and Rook has carried out %d and is not working on it", c.GetGeneration(), status.ObservedGeneration).
			fix("Have Rook look again; no I/O depends on its operator:", "kubectl", "-n", namespace, "rollout", "restart", "deployment", "rook-ceph-operator")
	}
}

func checkSelection(r *Result, c *Cluster) {
	storage := c.storage
	var rules []string
	if storage.UseAllNodes {
		rules = append(rules, storage.On(rook.Host{}).Rule)
	}
	for _, node := range storage.Nodes {
		rules = append(rules, storage.On(rook.Host{Name: node.Name, Hostname: node.Name}).Rule)
	}
	var finding draft
	switch rules = distinct(rules); {
	case len(rules) > 0:
		finding = r.found(Warning, "RookSelectsByRule", c.String(), "Rook takes blank disks by %s, even one that was just wiped or is meant for a brick, and drive groups cannot work there", inventory.Some(rules))
	case storage.UseAllNodes:
		finding = r.found(Warning, "UseAllNodes", c.String(), "%v, and drive groups cannot work", rook.ErrUseAllNodes)
	default:
		return
	}
	if storage.UseAllNodes {
		finding.fix("Have the CephCluster list the disks in use. With Stowage installed, this prints the patch, and changes nothing:", c.previewOSDs()...)
	} else {
		finding.fix("In spec.storage.nodes, list the disks of each host's OSDs by STABLE PATH, which switches the rule off:", "stowage", "device", "ls", "--wide")
	}
}

func checkDevices(r *Result, c *Cluster) {
	var unstable, plain []string
	scopes := c.storage.Nodes
	if c.storage.UseAllNodes {
		scopes = []rook.Scope{{Name: "*"}}
	}
	for _, node := range scopes {
		selection := c.storage.On(rook.Host{Name: node.Name, Hostname: node.Name})
		for _, device := range selection.Devices {
			name := node.Name + ":" + device.ID()
			if kernelName.MatchString(device.ID()) {
				unstable = append(unstable, name)
			}
			if device.Config[rook.ConfigEncrypted] == "true" && !selection.Encrypted() {
				plain = append(plain, name)
			}
		}
	}
	if len(unstable) > 0 {
		r.found(Warning, "KernelNames", c.String(), "it names %s by kernel name, which after a reboot can be another disk", inventory.Some(unstable)).
			fix("In spec.storage, use each disk's STABLE PATH:", "stowage", "device", "ls", "--wide")
	}
	if len(plain) > 0 {
		r.found(Warning, "EncryptionIgnored", c.String(), "%s is set on %s, where Rook ignores it, so that data is not encrypted", rook.ConfigEncrypted, inventory.Some(plain)).
			fix("Move the setting to the node's config. It counts only for OSDs that are made afterwards.")
	}
}

// checkFences finds Deployments that Rook has been told to leave alone, other than for a removal.
func checkFences(s *State, r *Result, c *Cluster) {
	if r.blind(c.Deployments.Err, s.Removals.Err) {
		return
	}
	for i := range c.Deployments.Items {
		d := &c.Deployments.Items[i]
		_, fenced := d.Labels[rook.FenceLabel]
		// A finished removal keeps its fence while the old disk could start the OSD again.
		removing := slices.ContainsFunc(s.Removals.Items, func(removal v1alpha1.OSDRemoval) bool {
			return removal.Spec.ClusterNamespace == d.Namespace && fmt.Sprint(removal.Spec.OSDID) == d.Labels[rook.OSDIDLabel] && removal.Status.Step != v1alpha1.StepStopped
		})
		if fenced && !removing && d.Annotations[rook.ReplaceInProgress] == "" {
			r.found(Warning, "DaemonFenced", strings.TrimPrefix(d.Name, "rook-ceph-"), "its Deployment has the label %s, so Rook does not update or upgrade it", rook.FenceLabel).
				fix("Once nobody is working on it, take the label off:", "kubectl", "-n", d.Namespace, "label", "deployment", d.Name, rook.FenceLabel+"-")
		}
	}
}
