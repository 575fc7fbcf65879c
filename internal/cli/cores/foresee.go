package cores

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cores/layout"
)

// foresee plans a layout for each host, as the operator will.
func (c cluster) foresee(l *v1alpha1.CoreLayout) (details string, warnings []string, err error) {
	table, selected := output.NewTable("HOST", "POOL", "CORES", "CPUS"), 0
	for i := range c.hosts {
		h := &c.hosts[i]
		if !h.selectedBy(l) {
			if h.Spec.Cores != nil && h.Spec.Cores.Layout == l.Name {
				warnings = append(warnings, h.name+" is no longer selected, so its containers get all CPUs back")
			}
			continue
		}
		selected++
		pools, notes := c.foreseeHost(l, h)
		for _, note := range notes {
			warnings = append(warnings, h.name+": "+note)
		}
		for _, pool := range pools {
			table.Row(h.name, string(pool.Name), fmt.Sprint(len(pool.Cores)), layout.CPUs(pool.Cores...).String())
		}
		if len(pools) == 0 {
			table.Row(h.name, "(left as it is)", "-", "-")
		}
	}
	for _, name := range l.Spec.Nodes {
		if _, err := c.find(name); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	if selected == 0 {
		return "", append(warnings, "it selects no host at present"), nil
	}
	var text strings.Builder
	err = table.Print(&text)
	return text.String(), warnings, err
}

func (h *host) selectedBy(l *v1alpha1.CoreLayout) bool {
	selected, _ := layout.Selects(l.Spec, h.name, h.labels) // a damaged selector selects nothing
	return selected && l.DeletionTimestamp == nil
}

func (c cluster) foreseeHost(l *v1alpha1.CoreLayout, h *host) (pools []v1alpha1.CorePool, notes []string) {
	if at := slices.IndexFunc(c.layouts, func(other v1alpha1.CoreLayout) bool { return other.Name != l.Name && h.selectedBy(&other) }); at >= 0 {
		return nil, []string{"left as it is, since layout " + c.layouts[at].Name + " selects it too; take it out of one"}
	}
	pools, problems, err := layout.Assign(l.Spec, h.labels, h.topology())
	if err != nil {
		return nil, []string{"left as it is: " + err.Error()}
	}
	for _, problem := range problems {
		notes = append(notes, problem.Message)
	}
	planned := v1alpha1.CoreAssignment{Pools: pools}
	for _, holder := range h.holders() {
		inForce := h.Status.Cores.InForce
		renamed := inForce != nil && (inForce.CMK == nil) != (l.Spec.CMK == nil)
		if renamed || !heldBy(holder).IsSubsetOf(layout.CPUs(planned.Cores(holder.Pool)...)) {
			notes = append(notes, fmt.Sprintf("the change will wait until %s gives up CPUs %s", holder.Path(), holder.CPUs))
		}
	}
	return pools, notes
}

func (h *host) holders() []v1alpha1.CoreHolder {
	if h.Status.Cores == nil {
		return nil
	}
	return h.Status.Cores.Holders
}
