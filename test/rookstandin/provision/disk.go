package provision

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

type disk struct {
	name  string
	links []string
	// kind is the device class that the disk gets unless it is given one.
	kind string
}

func (d disk) path() string    { return "/dev/" + d.name }
func (d disk) paths() []string { return append([]string{d.path()}, d.links...) }

// listDisks returns the node's disks. Its sysfs also lists the host's, which have no device node here.
func listDisks() ([]disk, error) {
	entries, err := os.ReadDir("/sys/block")
	if err != nil {
		return nil, err
	}
	links, err := filepath.Glob("/dev/disk/*/*")
	if err != nil {
		return nil, err
	}
	var disks []disk
	for _, entry := range entries {
		d := disk{name: entry.Name(), kind: "ssd"}
		if _, err := os.Stat(d.path()); err != nil || d.attribute("size") == "0" {
			continue
		}
		if d.attribute("queue/rotational") == "1" {
			d.kind = "hdd"
		}
		for _, link := range links {
			if target, err := filepath.EvalSymlinks(link); err == nil && target == d.path() {
				d.links = append(d.links, link)
			}
		}
		disks = append(disks, d)
	}
	return disks, nil
}

func (d disk) attribute(name string) string {
	text, _ := os.ReadFile(filepath.Join("/sys/block", d.name, name)) // A disk that has just gone has none.
	return strings.TrimSpace(string(text))
}

func (d disk) blank(ctx context.Context) bool {
	const nothingFound = 2
	exit, ok := errors.AsType[*exec.ExitError](exec.CommandContext(ctx, "blkid", "--probe", d.path()).Run())
	return ok && exit.ExitCode() == nothingFound
}

type label struct {
	UUID string `json:"osd_uuid"`
	FSID string `json:"ceph_fsid"`
	ID   string `json:"whoami"`
}

// label reads the disk's BlueStore label, if it has one.
func (d disk) label(ctx context.Context) (label, bool) {
	var labels map[string]label
	out, err := cephcli.Output(exec.CommandContext(ctx, "ceph-bluestore-tool", "show-label", "--dev", d.path()))
	if err != nil || json.Unmarshal([]byte(out), &labels) != nil {
		return label{}, false
	}
	return labels[d.path()], true
}

// osd tells whether the disk has the label of an OSD of the cluster.
func (d disk) osd(ctx context.Context, fsid string) (OSD, bool) {
	label, ok := d.label(ctx)
	if !ok {
		return OSD{}, false
	}
	id, err := strconv.Atoi(label.ID)
	found := OSD{ID: id, Cluster: "ceph", UUID: label.UUID, Class: d.kind, Type: d.kind, Path: d.path(), Mode: "raw", Store: "bluestore"}
	return found, err == nil && label.FSID == fsid
}
