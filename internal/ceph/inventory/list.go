package inventory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Devices lists the disks of these hosts: as our agent has published them, else as Rook's discovery daemon has.
// rookNamespace is that of Rook's operator, or empty to look in all. The warnings say what not to rely on.
func Devices(ctx context.Context, c client.Reader, hosts []Host, rookNamespace string) (listed []HostDevices, warnings []string, err error) {
	published, agentErr := storageNodes(ctx, c, hosts)
	if agentErr != nil && !OutOfSight(agentErr) {
		return nil, nil, agentErr
	}
	groups, err := DriveGroups(ctx, c, "")
	if err != nil {
		return nil, nil, err
	}
	listed = make([]HostDevices, len(hosts))
	for i, host := range hosts {
		listed[i] = HostDevices{Name: host.Hostname, Addr: host.Addr, Labels: host.Labels, Devices: []Device{}}
		if node := published[host.Hostname]; Reported(node) {
			listed[i].Devices, listed[i].Source = FromStorageNode(node), SourceAgent
			useServiceIDs(listed[i].Devices, groups)
			if host.Status == Offline {
				warnings = append(warnings, fmt.Sprintf("host %s is offline, so its disks are shown as last seen", host.Hostname))
			}
		}
	}
	if left := from(listed, SourceAgent); len(left) > 0 {
		// Uninstalling keeps the StorageNodes, for their claims. Any other failure here leaves the listing as true as it was.
		if _, err := settings.Find(ctx, c); errors.Is(err, settings.ErrNotInstalled) {
			warnings = append(warnings, "Stowage is not installed, so the disks of "+Some(left)+" are shown as its agent last saw them")
		}
	}
	if len(from(listed, "")) == 0 {
		return listed, warnings, nil
	}
	damaged, discoveryErr := discover(ctx, c, listed, rookNamespace)
	unknown := from(listed, "")
	switch {
	case discoveryErr != nil && !OutOfSight(discoveryErr):
		return nil, nil, discoveryErr
	case len(unknown) == len(listed) && apierrors.IsForbidden(agentErr):
		return nil, nil, agentErr
	case len(unknown) == len(listed) && discoveryErr != nil && len(published) == 0:
		return nil, nil, discoveryErr
	}
	return listed, slices.Concat(warnings, damaged, gaps(listed)), nil
}

// Reported tells whether there is a StorageNode, and its agent has said what disks it has.
func Reported(node *v1alpha1.StorageNode) bool {
	return node != nil && (node.Status.ObservedAt != nil || len(node.Status.Disks) > 0)
}

// gaps warns of the hosts that have no agent.
func gaps(listed []HostDevices) (warnings []string) {
	if stale := from(listed, SourceDiscovery); len(stale) > 0 {
		warnings = append(warnings, "the disks of "+Some(stale)+" come from Rook's discovery and may be stale: it does not notice a disk coming into use; `stowage install` gives a live view")
	}
	if unknown := from(listed, ""); len(unknown) > 0 {
		warnings = append(warnings, "nothing has reported the disks of "+Some(unknown)+"; `stowage install` starts an agent on every host")
	}
	return warnings
}

func storageNodes(ctx context.Context, c client.Reader, hosts []Host) (map[string]*v1alpha1.StorageNode, error) {
	var list v1alpha1.StorageNodeList
	var err error
	if len(hosts) == 1 {
		err = c.List(ctx, &list, client.MatchingFields{"metadata.name": hosts[0].Hostname})
	}
	// What to say of a host without one depends on whether any has.
	if err == nil && len(list.Items) == 0 {
		err = c.List(ctx, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("list the StorageNodes: %w", err)
	}
	byName := map[string]*v1alpha1.StorageNode{}
	for i := range list.Items {
		byName[list.Items[i].Name] = &list.Items[i]
	}
	return byName, nil
}

// discover fills in the hosts that have no agent. One damaged ConfigMap does not hide the others.
func discover(ctx context.Context, c client.Reader, listed []HostDevices, rookNamespace string) (damaged []string, err error) {
	stored, err := discoveries(ctx, c, rookNamespace)
	for i := range listed {
		host := &listed[i]
		if host.Source != "" || stored[host.Name] == nil {
			continue
		}
		devices, err := fromDiscovery(stored[host.Name])
		if err != nil {
			damaged = append(damaged, err.Error())
			continue
		}
		slices.SortFunc(devices, func(a, b Device) int { return cmp.Compare(a.Path, b.Path) })
		host.Devices, host.Source = devices, SourceDiscovery
	}
	return damaged, err
}

func from(listed []HostDevices, source Source) []string {
	var names []string
	for i := range listed {
		if listed[i].Source == source {
			names = append(names, listed[i].Name)
		}
	}
	return names
}

// Some names the first three of a list, for a message.
func Some(names []string) string { return printable.Few(names, 3) }
