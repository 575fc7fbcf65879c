package osd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/claim"
)

// need is a search for the successor of one disk.
type need struct {
	old v1alpha1.VolumeRecord
	// named is the user's choice, if any, and flag is how to make one.
	named, flag string
	// known are the disks that the host had at the start.
	known []string
	// holders are the removals whose claims are as good as ours.
	holders []string
	// rivals counts the host's other replacements that wait for a disk of their own.
	rivals int
}

// choice is a disk, or why there is none yet.
type choice struct {
	diskID string
	// problem is empty while there is simply no candidate.
	problem string
}

// choose picks the new disk. Unnamed, it must be a disk that someone plugged in
// for this: new to the host, blank, of the old one's kind, and no choice left to make.
func (n need) choose(node *v1alpha1.StorageNode) choice {
	if n.named != "" {
		return n.chooseNamed(node)
	}
	var fits, others []string
	var first string
	for _, disk := range node.Status.Disks {
		if disk.ID == n.old.DiskID {
			continue
		}
		isNew := !slices.Contains(n.known, disk.ID)
		if problem := n.unusable(node, disk); problem != "" {
			if _, claimed := node.Claim(disk.ID); isNew && !claimed {
				others = append(others, problem)
			}
			continue
		}
		if have, _ := node.Claim(disk.ID); have.Role == n.old.Role {
			return choice{diskID: disk.ID} // claimed just before a restart
		}
		if unlike := n.unlike(disk, isNew); unlike != "" {
			others = append(others, fmt.Sprintf("%s is blank but %s (take it with %s %[1]s)", disk.Path(), unlike, n.flag))
			continue
		}
		if fits = append(fits, disk.Path()); first == "" {
			first = disk.ID
		}
	}
	if len(fits) > 1+n.rivals {
		return choice{problem: fmt.Sprintf("%s are all new and blank; name one with %s", strings.Join(fits, " and "), n.flag)}
	}
	if first != "" {
		return choice{diskID: first}
	}
	return choice{problem: strings.Join(others[:min(len(others), 3)], "; ")}
}

func (n need) chooseNamed(node *v1alpha1.StorageNode) choice {
	for _, disk := range node.Status.Disks {
		if disk.Named(n.named) {
			if problem := n.unusable(node, disk); problem != "" {
				return choice{problem: problem}
			}
			return choice{diskID: disk.ID}
		}
	}
	return choice{problem: fmt.Sprintf("there is no %s yet", n.named)}
}

func (n need) unusable(node *v1alpha1.StorageNode, disk v1alpha1.Disk) string {
	if have, ok := node.Claim(disk.ID); ok && (have.Kind != v1alpha1.ClaimOSDRemoval || !slices.Contains(n.holders, have.Name)) {
		return fmt.Sprintf("%s is %s", disk.Path(), claim.Describe(have))
	}
	if !disk.Available() {
		return fmt.Sprintf("%s is unavailable: %s", disk.Path(), strings.Join(disk.Unavailable, ", "))
	}
	if _, unique := node.Disk(disk.ID); !unique {
		return disk.Path() + " has no identity of its own"
	}
	return ""
}

func (n need) unlike(disk v1alpha1.Disk, isNew bool) string {
	switch {
	case !isNew:
		return "was there before the replacement began"
	case disk.Rotational != n.old.Rotational:
		return "is not of the old disk's kind"
	case disk.SizeBytes < n.old.SizeBytes*int64(1+len(n.old.Neighbours))/10*9: // makers' sizes differ a little
		return "is smaller than the old disk"
	}
	return ""
}
