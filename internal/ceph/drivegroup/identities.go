package drivegroup

import "slices"

// identities are all that one host's plan knows of the others: where else a disk is seen, and where it has a claim.
type identities struct{ sightings, holders hostsByID }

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
