package hardware

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const maxLinks, maxMounts = 32, 32

// swapMount stands for active swap among a device's mounts, as in lsblk.
const swapMount = "[SWAP]"

// surroundings is what the host knows about all its disks together. Gathering it touches no disk.
type surroundings struct {
	// names are the entries of /sys/block that have a device file here.
	names []string
	// links maps a kernel name to its names under /dev/disk.
	links map[string][]string
	// slots maps a PCI address, without its function, to its slot.
	slots map[string]string
	// mounts are listed under both the device's number and its kernel name.
	mounts map[string][]mount
}

type mount struct {
	// root is the folder of the file system that is mounted.
	root, point string
}

func (h Host) survey() (*surroundings, error) {
	entries, err := fs.ReadDir(h.FS, "sys/block")
	if err != nil {
		return nil, fmt.Errorf("list the disks: %w", err)
	}
	around := &surroundings{links: h.links(), slots: map[string]string{}}
	for _, entry := range entries {
		// A container's sysfs lists the disks of the whole machine.
		if _, err := fs.Lstat(h.FS, "dev/"+strings.ReplaceAll(entry.Name(), "!", "/")); err == nil {
			around.names = append(around.names, entry.Name())
		}
	}
	slots := dir{h.FS, "sys/bus/pci/slots"}
	for _, slot := range slots.names() {
		around.slots[slots.sub(slot).text("address")] = slot
	}
	around.mounts, err = h.mounts()
	return around, err
}

func (h Host) links() map[string][]string {
	links := map[string][]string{}
	for _, folder := range []dir{{h.FS, "dev/disk/by-id"}, {h.FS, "dev/disk/by-path"}} {
		for _, name := range folder.names() {
			link := "/" + folder.sub(name).path
			// LVM's link names the disk's contents, and goes with a wipe. Rook hands a link
			// on in a pod's environment and in lists split at blanks; udev's own have neither sign.
			if !strings.HasPrefix(name, "lvm-pv-uuid-") && link == printable(link, maxID) && !strings.ContainsAny(link, "$ ") {
				target := path.Base(folder.follow(name).path)
				links[target] = append(links[target], link)
			}
		}
	}
	for name, list := range links {
		slices.SortStableFunc(list, func(a, b string) int { return cmp.Compare(linkRank(a), linkRank(b)) })
		links[name] = list[:min(len(list), maxLinks)]
	}
	return links
}

// linkRank puts world-wide names before those made of model and serial, and those before a port's.
func linkRank(link string) int {
	prefixes := []string{"by-id/wwn-", "by-id/nvme-eui.", "by-id/nvme-uuid.", "by-id/", "by-path/"}
	return slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(link, "/dev/disk/"+prefix) })
}

var unescapeMount = strings.NewReplacer(`\040`, " ", `\134`, `\`)

func (h Host) mounts() (map[string][]mount, error) {
	table, err := fs.ReadFile(h.FS, "proc/1/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("read the host's mounts: %w", err)
	}
	mounts := map[string][]mount{}
	for line := range strings.Lines(string(table)) {
		front, back, _ := strings.Cut(line, " - ")
		if strings.HasPrefix(back, "tmpfs ") || strings.HasPrefix(back, "overlay ") {
			continue // most of a busy node's table
		}
		fields, filesystem := strings.Fields(front), strings.Fields(back)
		if len(fields) < 5 || len(filesystem) < 2 {
			continue
		}
		number, m := fields[2], mount{root: fields[3], point: printable(unescapeMount.Replace(fields[4]), maxPath)}
		mounts[number] = append(mounts[number], m)
		// Btrfs has a device number of its own.
		if name, ok := strings.CutPrefix(filesystem[1], "/dev/"); ok && strings.HasPrefix(number, "0:") {
			mounts[name] = append(mounts[name], m)
		}
	}
	for line := range strings.Lines(dir{h.FS, "proc"}.raw("swaps")) {
		// From another mount namespace the path may lack its /dev.
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "partition" {
			name := path.Base(fields[0])
			mounts[name] = append(mounts[name], mount{root: "/", point: swapMount})
		}
	}
	return mounts, nil
}

// mountPoints leaves out bind mounts of folders where the whole is mounted too, since they come and go with every pod.
func (s *surroundings) mountPoints(name, number string) (points []string) {
	mounts := slices.Concat(s.mounts[number], s.mounts[name])
	for _, m := range mounts {
		inside := func(other mount) bool {
			return other.root != m.root && strings.HasPrefix(m.root, strings.TrimSuffix(other.root, "/")+"/")
		}
		if len(points) < maxMounts && !slices.Contains(points, m.point) && !slices.ContainsFunc(mounts, inside) {
			points = append(points, m.point)
		}
	}
	return points
}
