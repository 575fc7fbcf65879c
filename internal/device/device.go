// Package device does what a user asks of one disk: light it, wipe it, or release it.
package device

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

const taskPoll = 500 * time.Millisecond

// Located is a disk and the node that has it. A disk that has been pulled has only its ID, and a Slot if it was lit.
type Located struct {
	Node *v1alpha1.StorageNode
	v1alpha1.Disk
}

func (l Located) String() string {
	if l.Name == "" {
		return fmt.Sprintf("%s on %s", l.ID, l.Node.Name)
	}
	return fmt.Sprintf("%s on %s", l.Path(), l.Node.Name)
}

// Find returns the one disk that a name means, on one host or, if host is empty, on any.
func Find(ctx context.Context, c client.Reader, host, name string) (Located, error) {
	var nodes v1alpha1.StorageNodeList
	if err := c.List(ctx, &nodes); err != nil {
		return Located{}, err
	}
	if host != "" {
		if nodes.Items = slices.DeleteFunc(nodes.Items, func(n v1alpha1.StorageNode) bool { return n.Name != host }); len(nodes.Items) == 0 {
			return Located{}, fmt.Errorf("no agent has reported from a host %q; `stowage host ls` lists the hosts", host)
		}
	}
	var found []Located
	for i := range nodes.Items {
		found = append(found, named(&nodes.Items[i], name)...)
	}
	switch {
	case len(found) == 0:
		return Located{}, fmt.Errorf("there is no disk %q%s; `stowage device ls` lists the disks", name, strings.TrimSuffix(" on "+host, " on "))
	case len(found) > 1:
		return Located{}, fmt.Errorf("%q could be %s or %s; give the host and the path", name, found[0], found[1])
	}
	if _, unique := found[0].Node.Disk(found[0].ID); !unique && found[0].Name != "" {
		return Located{}, fmt.Errorf("%s has no identity of its own, so it cannot be told from another disk; work on it by hand", found[0])
	}
	return found[0], nil
}

func named(node *v1alpha1.StorageNode, name string) []Located {
	var found []Located
	for _, disk := range node.Status.Disks {
		if disk.Named(name) || name != "" && name == disk.Serial {
			found = append(found, Located{node, disk})
		}
	}
	if len(found) > 0 {
		return found
	}
	for _, light := range node.Spec.Lights {
		if light.DiskID == name {
			return []Located{{node, v1alpha1.Disk{ID: name, Slot: light.Slot}}}
		}
	}
	if _, claimed := node.Claim(name); claimed {
		return []Located{{node, v1alpha1.Disk{ID: name}}}
	}
	return nil
}

// jobName is the same for each run of a task on a disk, so that two never overlap.
func (l Located) jobName(task string) string {
	return fmt.Sprintf("%s-%.6x", task, sha256.Sum256([]byte(l.Node.Name+"/"+l.ID)))
}

// Tasks runs node tasks for the user.
type Tasks struct {
	nodetask.Runner
	// CephImage brings the programs that our own image lacks. It is empty without Rook.
	CephImage string
}

// run waits for a task and returns its output. The Job goes on if ctx ends.
func (t Tasks) run(ctx context.Context, disk Located, request nodetask.Request) (nodetask.Status, error) {
	name := disk.jobName(request.Task())
	status, err := t.Status(ctx, name)
	if err != nil {
		return status, err
	}
	if status.State == nodetask.Running {
		return status, fmt.Errorf("an earlier %s of %s is still running; wait for Job %s/%s to end", request.Task(), disk, t.Settings.Namespace, name)
	}
	if _, err := t.Delete(ctx, name); err != nil {
		return status, err
	}
	var node corev1.Node
	if err := t.Live.Get(ctx, client.ObjectKey{Name: disk.Node.Name}, &node); err != nil {
		return status, err
	}
	pin := map[string]string{corev1.LabelHostname: node.Labels[corev1.LabelHostname]}
	if err := t.Start(ctx, nodetask.Job{Name: name, Request: request, NodeSelector: pin, CephImage: t.CephImage}); err != nil {
		return status, err
	}
	if err := wait.PollUntilContextCancel(ctx, taskPoll, false, func(ctx context.Context) (bool, error) {
		status, err = t.Status(ctx, name)
		return status.State != nodetask.Running, err
	}); err != nil {
		return status, err
	}
	if _, err := t.Delete(ctx, name); err != nil || status.State == nodetask.Succeeded {
		return status, err
	}
	return status, fmt.Errorf("%s of %s: %s", request.Task(), disk, cmp.Or(status.Output, "its Job was deleted"))
}
