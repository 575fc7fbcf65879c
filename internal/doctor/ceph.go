package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/size"
)

const (
	// Ceph warns of an OSD at 85%, and OSDs fill unevenly.
	cephFillingPercent, cephFullPercent = 75, 85
)

func checkCeph(s *State, r *Result) {
	if s.withoutCeph(r) {
		return
	}
	for i := range s.Clusters.Items {
		cluster := &s.Clusters.Items[i]
		status := &cluster.view.Status
		if why := status.NotReady(); why != "" {
			r.found(Warning, "ClusterNotReady", cluster.String(), "%s", why).
				fix("If that lasts, its events and the log of Rook's operator say why:", cluster.kubectl("describe")...)
		}
		if checked, err := time.Parse(time.RFC3339, status.Ceph.LastChecked); err != nil {
			r.blind(fmt.Errorf("%s has no record of Ceph's health", cluster))
		} else if s.Now.Sub(checked) > rook.StaleHealth {
			r.blind(fmt.Errorf("the health in %s is from %s ago; Rook's operator records it", cluster, s.since(checked)))
		}
		checkHealth(r, cluster)
		checkCapacity(r, cluster)
	}
}

func checkHealth(r *Result, c *Cluster) {
	details := c.view.Status.Ceph.Details
	for _, code := range slices.Sorted(maps.Keys(details)) {
		severity := Warning
		if details[code].Severe() {
			severity = Failure
		}
		finding := r.found(severity, "CephHealth", c.String(), "%s: %s", code, details[code].Message)
		switch {
		case code == "OSD_OUT_OF_ORDER_FULL":
			finding.fix("Put Ceph's ratios back in rising order: nearfull, backfillfull, full. `ceph osd dump` shows them.")
		case strings.HasSuffix(code, "FULL"):
			finding.fix(addOSDs, c.previewOSDs()...)
		case strings.HasSuffix(code, "_DOWN"):
			finding.fix("See why the daemons do not run:", stowageIn(c.GetNamespace(), "ps")...)
		default:
			finding.fix("`ceph health detail` says more, and Ceph's manual has " + code + " under Health checks.")
		}
	}
}

const addOSDs = "Delete data, or add OSDs. This shows what the blank disks would give:"

func (c *Cluster) previewOSDs() []string {
	return stowageIn(c.GetNamespace(), "apply", "osd", "--all-available-devices", "--dry-run")
}

func checkCapacity(r *Result, c *Cluster) {
	capacity := c.view.Status.Ceph.Capacity
	if severity, percent := fill(capacity.Used, capacity.Total, cephFillingPercent, cephFullPercent); severity != "" {
		r.found(severity, "CephFilling", c.String(), "it is %d%% full, with %s of raw space left", percent, size.Format(capacity.Total-capacity.Used)).
			fix(addOSDs, c.previewOSDs()...)
	}
}

// fill grades how full something is. It gives no severity where there is room.
func fill(used, total int64, filling, full int) (Severity, int) {
	if total <= 0 {
		return "", 0
	}
	switch percent := int(100 * float64(used) / float64(total)); {
	case percent >= full:
		return Failure, percent
	case percent >= filling:
		return Warning, percent
	default:
		return "", percent
	}
}
