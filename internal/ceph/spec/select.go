package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Selection is what a drive group makes of one host's disks. No list is nil.
type Selection struct {
	Data    []string  `json:"data"`
	DB      []string  `json:"db"`
	WAL     []string  `json:"wal"`
	Skipped []Skipped `json:"skipped"`
}

// Skipped is a disk that was left, and why.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Mismatch says why a disk fails the selector's filters, or nothing if it passes.
func (s *Selector) Mismatch(disk SysAPI, logic string) string {
	var failed []string
	passed := false
	check := func(ok bool, reason func() string) {
		if passed = passed || ok; !ok {
			failed = append(failed, reason())
		}
	}
	if s.Rotational != nil {
		want, reason := "0", "not known to be solid-state"
		if s.Rotational.Spins {
			want, reason = "1", "not rotational"
		} else if disk.Rotational == "1" {
			reason = "rotational"
		}
		check(disk.Rotational == want, func() string { return reason })
	}
	if !s.Size.IsZero() {
		printed := disk.PrintedSize()
		check(s.Size.Matches(printed), func() string { return "size " + printed + " does not match " + s.Size.text })
	}
	if want := s.Model.text; want != "" {
		check(strings.Contains(disk.Model, want), func() string { return lacks("model", disk.Model, want) })
	}
	if want := s.Vendor.text; want != "" {
		check(strings.Contains(disk.Vendor, want), func() string { return lacks("vendor", disk.Vendor, want) })
	}
	if s.Actuators != 0 {
		check(disk.Actuators != nil && *disk.Actuators == s.Actuators, func() string { return fmt.Sprintf("does not have %d actuators", s.Actuators) })
	}
	if logic == LogicOr && passed {
		return ""
	}
	return strings.Join(failed, ", ")
}

func lacks(field, have, want string) string {
	return field + " " + strconv.Quote(have) + " lacks " + strconv.Quote(want)
}

// OSDsOn counts the OSDs that the inventory shows this drive group to have made on a host.
func (s Service) OSDsOn(devices []Device) int {
	count := 0
	for _, device := range devices {
		for _, lv := range device.LVs {
			if lv.Type == "block" && lv.OSDSpecAffinity == s.affinity() {
				count++
			}
		}
	}
	return count
}

// affinity is the mark on this drive group's volumes. Without an id, Ceph writes Python's None.
func (s Service) affinity() string { return cmp.Or(s.ID, "None") }

// candidate is a disk on its way through the roles.
type candidate struct {
	*Device
	own     bool     // holds one of this group's OSDs
	settled bool     // taken, or of no use in any role
	reasons []string // why it is left
}

// Select picks a host's disks as cephadm would, where the group already has
// existingOSDs. Paths are taken as written; the group's own disks match again.
func (s Service) Select(devices []Device, existingOSDs int) Selection {
	named := map[string]Role{}
	chosen := map[Role][]string{}
	for _, role := range Roles {
		chosen[role] = []string{}
		for _, p := range cmp.Or(s.OSD.Selector(role), &Selector{}).Paths {
			if first, ok := named[p.Path]; !ok || first == role {
				named[p.Path], chosen[role] = role, append(chosen[role], p.Path)
			}
		}
	}
	disks := s.candidates(devices, named)
	for _, role := range Roles {
		if selector := s.OSD.Selector(role); selector != nil && len(selector.Paths) == 0 {
			chosen[role] = pick(role, selector, s.OSD.FilterLogic, disks, existingOSDs)
		}
	}
	selection := Selection{Data: chosen[RoleData], DB: chosen[RoleDB], WAL: chosen[RoleWAL], Skipped: []Skipped{}}
	for _, disk := range disks {
		reason := strings.Join(disk.reasons, "; ")
		switch {
		case slices.Contains(chosen[RoleJournal], disk.Path):
			reason = "selected by journal_devices, which only FileStore used"
		case !disk.settled && reason == "":
			reason = "not among the paths"
		}
		if reason != "" {
			selection.Skipped = append(selection.Skipped, Skipped{Path: disk.Path, Reason: reason})
		}
	}
	return selection
}

func (s Service) candidates(devices []Device, named map[string]Role) []*candidate {
	disks := make([]*candidate, len(devices))
	for i := range devices {
		disk := &candidate{Device: &devices[i]}
		disk.own = disk.CephDeviceLVM && slices.ContainsFunc(disk.LVs, func(lv LV) bool { return lv.OSDSpecAffinity == s.affinity() })
		if _, disk.settled = named[disk.Path]; !disk.settled {
			if reason := s.unusable(disk.Device); reason != "" {
				disk.settled, disk.reasons = true, []string{reason}
			}
		}
		disks[i] = disk
	}
	slices.SortStableFunc(disks, func(a, b *candidate) int { return strings.Compare(a.Path, b.Path) })
	return disks
}

func (s Service) unusable(disk *Device) string {
	switch {
	case disk.BeingReplaced:
		return "being replaced"
	case disk.Available:
		return ""
	case !disk.CephDeviceLVM:
		return strings.TrimSuffix("unavailable: "+strings.Join(disk.RejectedReasons, ", "), ": ")
	}
	for _, lv := range disk.LVs {
		if lv.OSDSpecAffinity != "" && lv.OSDSpecAffinity != s.affinity() {
			return "used by osd." + lv.OSDSpecAffinity
		}
	}
	return ""
}

// pick fills one role from the disks that are not yet settled.
func pick(role Role, selector *Selector, logic string, disks []*candidate, existingOSDs int) []string {
	var matches []*candidate
	own := 0
	for _, disk := range disks {
		if disk.settled {
			continue
		}
		if reason := selector.Mismatch(disk.SysAPI, logic); reason != "" {
			disk.reasons = append(disk.reasons, string(role)+": "+reason)
			continue
		}
		if matches = append(matches, disk); disk.own {
			own++
		}
	}
	// A data limit counts OSDs, as in Ceph. Any other counts that role's disks.
	used := own
	if role == RoleData {
		used = existingOSDs
	}
	paths := []string{}
	for _, disk := range matches {
		if !disk.own && selector.Limit > 0 && used >= int(selector.Limit) {
			disk.reasons = append(disk.reasons, fmt.Sprintf("%s: the limit of %d is reached", role, selector.Limit))
			continue
		}
		if !disk.own && (role != RoleData || !disk.CephDeviceLVM) {
			used++
		}
		disk.settled, disk.reasons = true, nil
		paths = append(paths, disk.Path)
	}
	return paths
}
