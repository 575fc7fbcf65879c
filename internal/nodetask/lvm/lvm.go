//go:build linux

// Package lvm is the one door to the lvm program.
package lvm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// config suits a container: no udev answers it, and nothing that it saves outlives it.
const config = "activation{udev_sync=0 udev_rules=0 monitoring=0} devices{obtain_device_list_from_udev=0} backup{backup=0 archive=0}"

// A Group is a volume group, as it was when it was read.
type Group struct {
	// Name is empty for a physical volume that is in no group.
	Name        string `json:"vg_name"`
	Members     int    `json:"pv_count,string"`
	Missing     int    `json:"vg_missing_pv_count,string"`
	ExtentBytes int64  `json:"vg_extent_size,string"`
	Extents     int64  `json:"vg_extent_count,string"`
	FreeExtents int64  `json:"vg_free_count,string"`
	Volumes     []Volume

	// device is all that LVM may look at; empty if the group lies on several.
	device string
}

// A Volume is a logical volume.
type Volume struct {
	Name    string `json:"lv_name"`
	UUID    string `json:"lv_uuid"`
	TagList string `json:"lv_tags"`
}

// Tags returns the volume's tags.
func (v Volume) Tags() []string {
	return strings.FieldsFunc(v.TagList, func(r rune) bool { return r == ',' })
}

// Tag returns the value of a tag of the form key=value.
func (v Volume) Tag(key string) string {
	for _, tag := range v.Tags() {
		if value, ok := strings.CutPrefix(tag, key+"="); ok {
			return value
		}
	}
	return ""
}

// Open reads the group of the physical volume at a device path. LVM sees only
// that device, so a dead disk cannot stall it, unless the group needs others.
func Open(ctx context.Context, device string) (*Group, error) {
	if err := program.Require("lvm"); err != nil {
		return nil, err
	}
	group, err := read(ctx, device, device)
	if err == nil && group.Missing > 0 {
		group, err = read(ctx, device, "")
	}
	switch {
	case err != nil:
		return nil, err
	case group.Missing > 0:
		return nil, fmt.Errorf("volume group %s on %s has lost a disk; mend it with `vgreduce --removemissing` first", group.Name, device)
	case group.Name == "":
		return group, nil
	}
	volumes, err := group.report(ctx, "lvs", "lv_name,lv_uuid,lv_tags", group.Name)
	group.Volumes = volumes.LV
	return group, err
}

func read(ctx context.Context, device, scope string) (*Group, error) {
	const fields = "vg_name,pv_count,vg_missing_pv_count,vg_extent_size,vg_extent_count,vg_free_count"
	found, err := (&Group{device: scope}).report(ctx, "pvs", fields, device)
	if err != nil {
		return nil, err
	}
	if len(found.PV) != 1 {
		return nil, fmt.Errorf("LVM finds no physical volume on %s", device)
	}
	found.PV[0].device = scope
	return &found.PV[0], nil
}

type report struct {
	PV []Group
	LV []Volume
}

func (g *Group) report(ctx context.Context, command, fields, subject string) (report, error) {
	out, err := g.run(ctx, command, subject, "--reportformat", "json", "--units", "b", "--nosuffix", "--options", fields)
	if err != nil {
		return report{}, err
	}
	var reply struct{ Report [1]report }
	if err := json.Unmarshal(out, &reply); err != nil {
		return report{}, fmt.Errorf("read the output of %s: %w", command, err)
	}
	return reply.Report[0], nil
}

func (g *Group) run(ctx context.Context, args ...string) ([]byte, error) {
	return program.Run(ctx, "", "lvm", slices.Concat(args, g.scope(), []string{"--config", config})...)
}

func (g *Group) change(ctx context.Context, args ...string) error {
	_, err := g.run(ctx, args...)
	return err
}

func (g *Group) scope() []string {
	if g.device == "" {
		return nil
	}
	return []string{"--devices", g.device}
}

// CreatePhysicalVolume labels a blank device.
func CreatePhysicalVolume(ctx context.Context, device, uuid string) error {
	return (&Group{device: device}).change(ctx, "pvcreate", device, "--uuid", uuid, "--norestorefile")
}

// CreateGroup makes a group of one physical volume.
func CreateGroup(ctx context.Context, device, name string) error {
	return (&Group{device: device}).change(ctx, "vgcreate", name, device)
}

// CreateVolume makes a volume, which has the tag from its first moment. Its contents are not cleared.
func (g *Group) CreateVolume(ctx context.Context, name, tag string, extents int64) error {
	return g.change(ctx, "lvcreate", g.Name, "--name", name, "--extents", strconv.FormatInt(extents, 10),
		"--addtag", tag, "--zero", "n", "--wipesignatures", "n")
}

// Find returns the first volume that matches.
func (g *Group) Find(match func(Volume) bool) (Volume, bool) {
	if i := slices.IndexFunc(g.Volumes, match); i >= 0 {
		return g.Volumes[i], true
	}
	return Volume{}, false
}

// FullName is group/volume.
func (g *Group) FullName(v Volume) string { return g.Name + "/" + v.Name }

// Remove deletes a volume. It clears nothing.
func (g *Group) Remove(ctx context.Context, v Volume) error {
	return g.change(ctx, "lvremove", g.FullName(v), "--yes")
}

// Retag replaces the tags that the volume had when it was read, in one write.
func (g *Group) Retag(ctx context.Context, v Volume, tags []string) error {
	args := []string{"lvchange", g.FullName(v)}
	for _, tag := range v.Tags() {
		if !slices.Contains(tags, tag) {
			args = append(args, "--deltag", tag)
		}
	}
	for _, tag := range tags {
		args = append(args, "--addtag", tag)
	}
	return g.change(ctx, args...)
}

// AddSecretTag adds a tag through a script on standard input, which keeps it out of the list of processes.
func (g *Group) AddSecretTag(ctx context.Context, v Volume, tag string) error {
	// LVM allows a line of 255 bytes, which leaves no room for config; a tag needs none.
	line := strings.Join(append([]string{"lvchange", g.FullName(v), "--addtag", tag}, g.scope()...), " ")
	_, err := program.Run(ctx, "#!lvm\n"+line+"\n", "lvm", "/proc/self/fd/0")
	return err
}
