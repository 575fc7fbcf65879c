package drivegroup

import (
	"slices"
	"strings"
)

// identities are all that one host's plan knows of the others: where else a disk is seen, and where it has a claim.
type identities struct{ sightings, holders hostsByID }

// around gives a ledger's twins and heldOn, for a host that sees these disks.
func (i identities) around(host string, ids []string) (twins, heldOn map[string]string) {
	twins, heldOn = map[string]string{}, map[string]string{}
	for _, id := range ids {
		if seen := i.sightings[id]; len(seen) > 1 {
			twins[id] = strings.Join(slices.Compact(slices.Clone(seen)), " and ")
		}
		holders := i.holders[id]
		if at := slices.IndexFunc(holders, func(holder string) bool { return holder != host }); at >= 0 {
			heldOn[id] = holders[at]
		}
	}
	return twins, heldOn
}

// hostsByID has the names of hosts, sorted, for each identity. A host that has one twice appears twice.
type hostsByID map[string][]string

func (h hostsByID) add(host string, ids []string) {
	for _, id := range ids {
		at, _ := slices.BinarySearch(h[id], host)
		h[id] = slices.Insert(h[id], at, host)
	}
}

func (h hostsByID) remove(host string, ids []string) {
	for _, id := range ids {
		if h[id] = slices.DeleteFunc(h[id], func(name string) bool { return name == host }); len(h[id]) == 0 {
			delete(h, id)
		}
	}
}
