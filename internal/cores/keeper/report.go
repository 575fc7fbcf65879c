package keeper

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/printable"
)

// Digest is what status.cores.observed holds once the keeper has seen an assignment.
func Digest(a *v1alpha1.CoreAssignment) string {
	text, _ := json.Marshal(a) // plain data cannot fail
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// report describes what is in force. The caller adds the state.
func (l *ledger) report() v1alpha1.NodeCores {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rules == nil || l.rules.Release {
		return v1alpha1.NodeCores{}
	}
	report := v1alpha1.NodeCores{InForce: l.rules.CoreAssignment, Drift: l.drift}
	for _, h := range l.holdings() {
		report.Holders = append(report.Holders, v1alpha1.CoreHolder{ContainerName: h.ContainerName, Pool: h.pool, CPUs: h.cpus.String()})
	}
	running := l.sorted(func(c *container) bool { return c.started })
	for _, c := range running {
		if l.rules.isDaemon(c) && c.daemon.site != nil {
			report.Daemons = append(report.Daemons, l.rules.pinned(c))
		}
	}
	report.Problems = l.problems(running)
	return report
}

func (l *ledger) problems(running []*container) (problems []v1alpha1.CoreProblem) {
	var denied, ignored, unread, narrowed []string
	for _, c := range running {
		if len(c.grants) > 0 && !c.holds {
			denied = append(denied, fmt.Sprintf("%s runs on infra: %v", c.Path(), cmp.Or(l.obstacle(c), errors.New("it is about to get its cores"))))
		}
		if c.wish != "" && c.wish != l.rules.place(c).pool && len(c.grants) == 0 {
			ignored = append(ignored, c.Path())
		}
		if c.missing > 2 {
			unread = append(unread, c.Path())
		}
		if l.rules.isDaemon(c) && c.daemon.site != nil && c.pinsItself() {
			narrowed = append(narrowed, fmt.Sprintf("%s (CPUs %s)", c.daemon.name, c.daemon.site.affinity))
		}
	}
	problem := func(reason string, subjects []string, format string) {
		if len(subjects) > 0 {
			problems = append(problems, v1alpha1.CoreProblem{Reason: reason, Message: Clip(fmt.Sprintf(format, few(subjects)))})
		}
	}
	problem("CoreDenied", denied, "%s")
	problem("PoolNotGiven", ignored, "these are not in the pool that their annotation names: %s; it can name only shared, if the layout has such cores, or infra")
	problem("NotAudited", unread, "the cpuset of these cannot be read, so their drift would go unseen: %s; check that the cpuset controller is delegated to the kubelet's cgroups")
	problem("CephPinsItself", narrowed, "Ceph has narrowed the CPUs of %s; run `ceph config rm` on its osd_numa_node if that is set, and restart it")
	return problems
}

// pinsItself tells that an OSD in its right cpuset has set a narrower affinity of its own.
func (c *container) pinsItself() bool {
	affinity := c.daemon.site.affinity
	return c.daemon.osdDir != "" && c.actual.Equals(c.told) && !affinity.IsEmpty() && affinity.Size() < c.told.Size()
}

// few joins the first of a list that may be long.
func few(items []string) string { return printable.Few(items, 4) }

// Clip fits a message about a node's cores to the API's limit.
func Clip(message string) string { return printable.Cut(message, 2048) }
