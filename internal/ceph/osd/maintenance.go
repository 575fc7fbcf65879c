package osd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/kube"
)

// Maintenance keeps a host's OSDs in while they are down. The flag goes on each
// OSD, because Rook's disruption controller takes it off a CRUSH host again.
type Maintenance struct {
	Kube             kubeclient.Client
	Ceph             *client.Client
	ClusterNamespace string
	Host             string
	DryRun           bool
}

// key is the Node annotation that lists, as id=uuid, the OSDs whose flag is ours.
func (m Maintenance) key() string { return inventory.MaintenancePrefix + m.ClusterNamespace }

// Enter sets noout where it is not set, and returns those OSDs.
func (m Maintenance) Enter(ctx context.Context) ([]int32, error) {
	osds, err := OnHost(ctx, m.Ceph, m.Host)
	if err != nil {
		return nil, err
	}
	osds = slices.DeleteFunc(osds, client.OSD.NoOut)
	if m.DryRun {
		return IDs(osds), nil
	}
	// The record comes first, so that no flag of ours is ever without one.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Host}}
	if _, err := kube.Update(ctx, m.Kube, node, func() error {
		ours := strings.Fields(node.Annotations[m.key()])
		for _, osd := range osds {
			ours = append(ours, fmt.Sprintf("%d=%s", osd.ID, osd.UUID))
		}
		slices.Sort(ours)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, m.key(), strings.Join(slices.Compact(ours), " "))
		return nil
	}); err != nil {
		return nil, err
	}
	return IDs(osds), m.Ceph.SetNoOut(ctx, true, IDs(osds)...)
}

// Exit clears the flags that Enter set, and returns those OSDs. It reports false if the host was not in maintenance.
func (m Maintenance) Exit(ctx context.Context) (cleared []int32, was bool, err error) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.Host}}
	if err := m.Kube.Get(ctx, kubeclient.ObjectKeyFromObject(node), node); err != nil || !metav1.HasAnnotation(node.ObjectMeta, m.key()) {
		return nil, false, err
	}
	osdMap, err := m.Ceph.OSDMap(ctx)
	if err != nil {
		return nil, true, err
	}
	for id, uuid := range m.flagged(node) {
		// The flag stays with the id when a disk is replaced.
		if osd, _ := osdMap.OSD(id); osd.UUID == uuid || osd.UUID == successorOf(osdMap.FSID, uuid) || osd.Destroyed() {
			cleared = append(cleared, id)
		}
	}
	slices.Sort(cleared)
	if m.DryRun {
		return cleared, true, nil
	}
	if err := m.Ceph.SetNoOut(ctx, false, cleared...); err != nil {
		return nil, true, err
	}
	_, err = kube.Update(ctx, m.Kube, node, func() error { delete(node.Annotations, m.key()); return nil })
	return cleared, true, err
}

func (m Maintenance) flagged(node *corev1.Node) map[int32]string {
	uuids := map[int32]string{}
	for entry := range strings.FieldsSeq(node.Annotations[m.key()]) {
		number, uuid, _ := strings.Cut(entry, "=")
		if id, err := strconv.ParseInt(number, 10, 32); err == nil && uuid != "" {
			uuids[int32(id)] = uuid
		}
	}
	return uuids
}
