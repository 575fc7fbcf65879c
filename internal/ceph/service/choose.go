package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/suggest"
)

// DaemonsOf picks the daemons of a service, in the order in which to restart them:
// first those that serve nobody, and last the active manager, so that it fails over once.
func DaemonsOf(all []daemon.Daemon, name string) ([]daemon.Daemon, error) {
	serviceType, id, _ := strings.Cut(name, ".")
	var chosen []daemon.Daemon
	var known []string
	for _, d := range all {
		known = append(known, d.Service)
		if d.Service == name || d.Service == serviceType+"."+objectName(id) || d.Type == name && name == daemon.TypeOSD {
			chosen = append(chosen, d)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no daemon belongs to a service named %q%s", name, cmp.Or(suggest.Hint(name, known), "; `stowage ls` lists the services"))
	}
	rank := func(d daemon.Daemon) int {
		switch {
		case d.Status != daemon.Running:
			return 0
		case d.IsActive:
			return 2
		default:
			return 1
		}
	}
	slices.SortStableFunc(chosen, func(a, b daemon.Daemon) int { return cmp.Compare(rank(a), rank(b)) })
	return chosen, nil
}

// DaemonsNamed picks daemons by name, each once and in the order given.
func DaemonsNamed(all []daemon.Daemon, names []string) ([]daemon.Daemon, error) {
	var chosen []daemon.Daemon
	for n, name := range names {
		i := slices.IndexFunc(all, func(d daemon.Daemon) bool { return d.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no daemon named %q; `stowage ps` lists them", name)
		}
		if !slices.Contains(names[:n], name) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}
