package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// discovered is a device in the ConfigMap that Rook's discovery daemon keeps for a node.
type discovered struct {
	Name       string `json:"name"`
	RealPath   string `json:"real-path"`
	Links      string `json:"devLinks"`
	Size       int64  `json:"size"`
	Serial     string `json:"serial"`
	WWN        string `json:"wwnVendorExtension"`
	Vendor     string `json:"vendor"`
	Model      string `json:"model"`
	Rotational bool   `json:"rotational"`
	ReadOnly   bool   `json:"readOnly"`
	Filesystem string `json:"filesystem"`
	Mountpoint string `json:"mountpoint"`
	Empty      bool   `json:"empty"`
	// CephVolume is JSON within the JSON, and absent if ceph-volume failed or skipped the device.
	CephVolume string `json:"cephVolumeData"`
}

// discoveries maps a Node's name to its ConfigMap. An empty namespace means all.
func discoveries(ctx context.Context, c client.Reader, namespace string) (map[string]*corev1.ConfigMap, error) {
	var list corev1.ConfigMapList
	if err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{"app": "rook-discover"}); err != nil {
		return nil, fmt.Errorf("list Rook's discovery ConfigMaps: %w", err)
	}
	byNode := map[string]*corev1.ConfigMap{}
	for i := range list.Items {
		// A long name is hashed in the ConfigMap's own.
		byNode[list.Items[i].Labels["rook.io/node"]] = &list.Items[i]
	}
	return byNode, nil
}

func fromDiscovery(stored *corev1.ConfigMap) ([]Device, error) {
	damaged := func(err error) error {
		return fmt.Errorf("ConfigMap %s/%s is damaged (%w); delete it and restart the rook-discover pod of its node", stored.Namespace, stored.Name, err)
	}
	var found []discovered
	if err := json.Unmarshal([]byte(stored.Data["devices"]), &found); err != nil {
		return nil, damaged(err)
	}
	devices := make([]Device, len(found))
	for i := range found {
		var err error
		if devices[i], err = found[i].device(); err != nil {
			return nil, damaged(err)
		}
	}
	return devices, nil
}

func (f *discovered) device() (Device, error) {
	device := Device{Links: strings.Fields(f.Links)}
	device.Path = cmp.Or(f.RealPath, path.Join("/dev", strings.TrimPrefix(f.Name, "/dev/")))
	device.DeviceID, device.LSMData.SerialNum = cmp.Or(f.WWN, f.Serial), f.Serial
	device.RejectedReasons, device.LVs = f.reasons(), []spec.LV{}
	device.describe(f.Size, f.Rotational, f.Vendor, f.Model)
	if f.CephVolume != "" {
		var ceph spec.Device
		if err := json.Unmarshal([]byte(f.CephVolume), &ceph); err != nil {
			return Device{}, err
		}
		// Rook's vendor and model are udev's. Ceph's filters match those of sysfs.
		device.SysAPI.Vendor, device.SysAPI.Model = cmp.Or(ceph.SysAPI.Vendor, f.Vendor), cmp.Or(ceph.SysAPI.Model, f.Model)
		device.LVs = append(device.LVs, ceph.LVs...)
		device.RejectedReasons = append(device.RejectedReasons, ceph.RejectedReasons...)
		if !ceph.Available && len(device.RejectedReasons) == 0 {
			device.RejectedReasons = []string{"refused by ceph-volume"}
		}
	}
	device.Available = len(device.RejectedReasons) == 0
	return device, nil
}

func (f *discovered) reasons() []string {
	reasons := []string{}
	if f.Filesystem != "" {
		reasons = append(reasons, "holds "+f.Filesystem)
	} else if !f.Empty {
		reasons = append(reasons, "not empty")
	}
	if f.Mountpoint != "" {
		reasons = append(reasons, "mounted at "+f.Mountpoint)
	}
	if f.ReadOnly {
		reasons = append(reasons, "read-only")
	}
	return reasons
}
