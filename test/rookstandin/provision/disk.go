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

// osd reads the disk's BlueStore label, and tells whether it is that of an OSD of the cluster.
func (d disk) osd(ctx context.Context, fsid string) (OSD, bool) {
	var labels map[string]struct {
		UUID string `json:"osd_uuid"`
		FSID string `json:"ceph_fsid"`
		ID   string `json:"whoami"`
	}
	out, err := cephcli.Output(exec.CommandContext(ctx, "ceph-bluestore-tool", "show-label", "--dev", d.path()))
	if err != nil || json.Unmarshal([]byte(out), &labels) != nil {
		return OSD{}, false
	}
	label := labels[d.path()]
	id, err := strconv.Atoi(label.ID)
	found := OSD{ID: id, Cluster: "ceph", UUID: label.UUID, Class: d.kind, Type: d.kind, Path: d.path(), Mode: "raw", Store: "bluestore"}
	return found, err == nil && label.FSID == fsid
}
