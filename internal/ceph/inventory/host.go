// Package inventory gives the cluster's hosts and disks in the form of Ceph's `host ls` and `device ls`.
package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// HostStatus is empty for a host in good order.
type HostStatus string

// What can be wrong with a host.
const (
	// Offline is a Node that is not ready.
	Offline HostStatus = "offline"
	// Maintenance is a host between `host maintenance enter` and `exit`.
	Maintenance HostStatus = "maintenance"
	// Cordoned is a Node that takes no new pods.
	Cordoned HostStatus = "cordoned"
)

// MaintenancePrefix and a CephCluster's namespace make the annotation of a Node in maintenance.
const MaintenancePrefix = "maintenance.stowage.dev/"

// Host is one entry of `ceph orch host ls`.
type Host struct {
	// Hostname is the Node's name.
	Hostname string     `json:"hostname"`
	Addr     string     `json:"addr"`
	Labels   []string   `json:"labels"`
	Status   HostStatus `json:"status"`
	// KubeHostname is the value of the label by which Rook pins pods to the Node, if it has that label.
	KubeHostname string `json:"kube_hostname,omitempty"`
}

// Hosts lists every Node, sorted by name. hostnameLabel comes from rook.HostnameLabel; empty means Rook's default.
func Hosts(ctx context.Context, c client.Reader, hostnameLabel string) ([]Host, error) {
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes); err != nil {
		return nil, fmt.Errorf("list the hosts: %w", err)
	}
	return FromNodes(nodes.Items, hostnameLabel), nil
}

// FromNodes is Hosts for Nodes already read.
func FromNodes(nodes []corev1.Node, hostnameLabel string) []Host {
	hosts := make([]Host, len(nodes))
	for i := range nodes {
		node := &nodes[i]
		hosts[i] = Host{
			Hostname:     node.Name,
			Addr:         cmp.Or(address(node, corev1.NodeInternalIP), address(node, corev1.NodeExternalIP), node.Name),
			Labels:       HostLabels(node),
			Status:       StatusOf(node),
			KubeHostname: node.Labels[cmp.Or(hostnameLabel, corev1.LabelHostname)],
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Hostname, b.Hostname) })
	return hosts
}

// StatusOf says what is wrong with a Node.
func StatusOf(node *corev1.Node) HostStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			return Offline
		}
	}
	for key := range node.Annotations {
		if strings.HasPrefix(key, MaintenancePrefix) {
			return Maintenance
		}
	}
	if node.Spec.Unschedulable {
		return Cordoned
	}
	return ""
}

func address(node *corev1.Node, kind corev1.NodeAddressType) string {
	for _, address := range node.Status.Addresses {
		if address.Type == kind {
			return address.Address
		}
	}
	return ""
}

// Find returns the host of this name, or an error for the user.
func Find(hosts []Host, name string) (Host, error) {
	if at := slices.IndexFunc(hosts, func(h Host) bool { return h.Hostname == name }); at >= 0 {
		return hosts[at], nil
	}
	for _, host := range hosts {
		if name != "" && host.KubeHostname == name {
			return Host{}, fmt.Errorf("unknown host %q: hosts go by the name of their Node, so use %s", name, host.Hostname)
		}
	}
	return Host{}, UnknownHost(name)
}

// UnknownHost is the error for a name that no host has.
func UnknownHost(name string) error {
	return fmt.Errorf("unknown host %q; `stowage host ls` lists the hosts", name)
}

// OutOfSight tells whether err means only that a kind is not installed, or that the user may not read it.
func OutOfSight(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsForbidden(err) }
