// Package provision is the stand-in's work on a node: it makes OSDs of blank disks, and readies them to start.
package provision

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
)

// A Selection says which disks to take. It is the part that spec.storage and each of its nodes have in common.
type Selection struct {
	Devices          []Device          `json:"devices,omitempty"`
	DeviceFilter     string            `json:"deviceFilter,omitempty"`
	DevicePathFilter string            `json:"devicePathFilter,omitempty"`
	UseAllDevices    *bool             `json:"useAllDevices,omitempty"`
	Config           map[string]string `json:"config,omitempty"`
}

// A Device is a disk that a Selection names.
type Device struct {
	Name     string            `json:"name,omitempty"`
	FullPath string            `json:"fullpath,omitempty"`
	Config   map[string]string `json:"config,omitempty"`
}

// Inherit fills each field that a node leaves empty from the cluster's selection.
func (s Selection) Inherit(cluster Selection) Selection {
	if len(s.Devices) == 0 {
		s.Devices = cluster.Devices
	}
	s.DeviceFilter = cmp.Or(s.DeviceFilter, cluster.DeviceFilter)
	s.DevicePathFilter = cmp.Or(s.DevicePathFilter, cluster.DevicePathFilter)
	s.UseAllDevices = cmp.Or(s.UseAllDevices, cluster.UseAllDevices)
	s.Config = overlay(cluster.Config, s.Config)
	return s
}

// match tells whether the selection takes a disk, and with which settings. Only
// its first rule that is set counts. Rook takes a loop device only by name; here
// every rule takes one, since the lab has no other disks.
func (s Selection) match(d disk) (config map[string]string, taken bool, err error) {
	switch {
	case len(s.Devices) > 0:
		for _, device := range s.Devices {
			if name := cmp.Or(device.FullPath, device.Name); name == d.name || slices.Contains(d.paths(), name) {
				config = overlay(s.Config, device.Config)
				// Rook ignores this setting on a device.
				config["encryptedDevice"] = s.Config["encryptedDevice"]
				return config, true, nil
			}
		}
		return nil, false, nil
	case s.DeviceFilter != "":
		taken, err = regexp.MatchString(s.DeviceFilter, d.name)
		return s.Config, taken, err
	case s.DevicePathFilter != "":
		filter, err := regexp.Compile(s.DevicePathFilter)
		return s.Config, err == nil && slices.ContainsFunc(d.paths(), filter.MatchString), err
	default:
		return s.Config, s.UseAllDevices != nil && *s.UseAllDevices, nil
	}
}

var errNeedsLVM = errors.New("encryption, a metadata device and several OSDs on a disk need LVM, and the lab has no device mapper")

func needsLVM(config map[string]string) bool {
	perDevice, _ := strconv.Atoi(config["osdsPerDevice"]) // Rook too reads anything else as one.
	return config["encryptedDevice"] == "true" || config["metadataDevice"] != "" || perDevice > 1
}

func overlay(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		for key, value := range layer {
			merged[key] = value
		}
	}
	return merged
}
