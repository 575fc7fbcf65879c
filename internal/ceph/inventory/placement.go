package inventory

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// ForPlacement gives hosts in the form that a placement matches.
func ForPlacement(hosts []Host) []spec.Host {
	plain := make([]spec.Host, len(hosts))
	for i, host := range hosts {
		plain[i] = spec.Host{Hostname: host.Hostname, Labels: host.Labels}
	}
	return plain
}

// Select keeps the hosts that a placement matches.
func Select(hosts []Host, placement spec.Placement) []Host {
	names := sets.New(placement.Match(ForPlacement(hosts))...)
	return slices.DeleteFunc(slices.Clone(hosts), func(h Host) bool { return !names.Has(h.Hostname) })
}
