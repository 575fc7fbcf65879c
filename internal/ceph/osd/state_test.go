package osd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// state describes all that a removal can change on the host, one sorted line for each fact.
func (w *world) state() []string {
	var lines []string
	say := func(format string, args ...any) {
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf(format, args...), w.name, "NAME"))
	}
	w.describeOSDs(say)
	node := w.storageNode()
	for _, disk := range w.disks {
		var holds []string
		for _, osd := range disk.OSDs {
			holds = append(holds, fmt.Sprint(osd.Role, *osd.ID))
		}
		slices.Sort(holds)
		claim, _ := node.Claim(disk.ID)
		say("disk %s %v %s", disk.Name, holds, claim.Kind)
	}
	for _, claim := range node.Spec.Claims {
		if w.disk(claim.DiskID) == nil {
			say("absent %s %s", claim.DiskID, claim.Kind)
		}
	}
	storage, err := w.cluster().Storage()
	w.must(err)
	for _, device := range storage.On(w.host()).Devices {
		say("selected %s %v", strings.TrimPrefix(device.Name, "/dev/disk/by-id/wwn-"), device.Config)
	}
	for _, leftover := range w.leftovers() {
		say("left %s", leftover)
	}
	slices.Sort(lines)
	return lines
}

func (w *world) describeOSDs(say func(string, ...any)) {
	for id := range int32(8) {
		if osd := w.ceph.osds[id]; osd != nil && osd.Host == w.name {
			words := map[string]bool{"up": osd.Up, "in": osd.In, "destroyed": osd.Freed, "new": !osd.Freed && !strings.HasSuffix(osd.UUID, "-000000000000")}
			maps.DeleteFunc(words, func(_ string, holds bool) bool { return !holds })
			say("osd.%d %v weight %.0f", id, slices.Sorted(maps.Keys(words)), osd.Weight*WeightOne)
		}
		if deployment := w.deployment(id); deployment != nil && (*deployment.Spec.Replicas != 1 || metav1.HasLabel(deployment.ObjectMeta, rook.FenceLabel) || len(deployment.Annotations) > 0) {
			say("deployment %d replicas %d fence %q %v", id, *deployment.Spec.Replicas, deployment.Labels[rook.FenceLabel], deployment.Annotations)
		} else if osd := w.ceph.osds[id]; deployment != nil && (osd == nil || osd.UUID != osdUUID(deployment)) {
			say("deployment %d runs an OSD that Ceph does not have", id)
		}
	}
}

// leftovers names whatever a removal holds only while it works.
func (w *world) leftovers() []string {
	node := w.storageNode()
	left := slices.Clone(node.Spec.AwaitingDisk)
	for _, light := range node.Spec.Lights {
		left = append(left, "light "+light.Slot)
	}
	if node := w.node(); node != nil && len(node.Spec.Taints) > 0 {
		left = append(left, "taint")
	}
	for _, job := range w.jobs() {
		left = append(left, "job "+job.Name)
	}
	var secrets corev1.SecretList
	w.must(w.kube.List(w.Context(), &secrets, kubeclient.InNamespace(w.name)))
	for _, secret := range secrets.Items {
		if !strings.HasPrefix(secret.Name, "rook-") {
			left = append(left, "secret "+secret.Name)
		}
	}
	users := rook.KindClient.NewList()
	w.must(w.kube.List(w.Context(), users, kubeclient.InNamespace(w.name)))
	for _, user := range users.Items {
		left = append(left, "user "+user.GetName())
	}
	return left
}

func (w *world) expect(lines ...string) {
	w.Helper()
	if diff := cmp.Diff(slices.Sorted(slices.Values(lines)), w.state()); diff != "" {
		w.Fatalf("the host differs (-want +got):\n%s", diff)
	}
}

func (w *world) says(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q lacks %q", text, part)
		}
	}
}
