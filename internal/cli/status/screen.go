package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/overview"
	"github.com/stowage-dev/stowage/internal/size"
)

// What fits on one screen.
const (
	maxFindings     = 10
	maxServiceLines = 4
	lineWidth       = 68
	notPermitted    = "not permitted to read"
)

// screen is the summary's lines, each a label and its text.
func screen(r *overview.Report, wide bool) [][2]string {
	// missing says why a part is absent.
	missing := func(otherwise string, parts ...string) string {
		if slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(r.Forbidden, part) }) {
			return notPermitted
		}
		return otherwise
	}
	lines := [][2]string{{"Ceph", missing("no CephCluster", "ceph")}}
	if r.Ceph != nil {
		lines = cephLines(r.Ceph)
		label := "Services"
		for _, line := range serviceLines(r.Ceph.Services, wide) {
			lines, label = append(lines, [2]string{label, cmp.Or(line, missing("none", "services"))}), ""
		}
	}
	if len(r.Removals) > 0 {
		lines = append(lines, [2]string{"Removals", output.Count(len(r.Removals), "OSD") + " under way; see `stowage osd rm status`"})
	}
	label := "Pools"
	for _, pool := range r.Pools {
		lines, label = append(lines, [2]string{label, poolLine(pool)}), ""
	}
	label = "Cores"
	for _, layout := range r.Layouts {
		lines, label = append(lines, [2]string{label, fmt.Sprintf("layout %s: in force on %d of %s", layout.Name, layout.InForce, output.Count(layout.Hosts, "host"))}), ""
	}
	return append(lines,
		[2]string{"Hosts", cmp.Or(hostLine(r.Hosts), notPermitted)},
		[2]string{"Disks", cmp.Or(diskLine(r.Disks), missing("none reported", "hosts", "disks"))},
		[2]string{"Stowage", cmp.Or(stowageLine(r.Stowage), missing("not installed; `stowage install` adds disks and drive groups", "stowage"))},
	)
}

func printReport(w io.Writer, r *overview.Report, wide bool) error {
	var page strings.Builder
	for _, line := range screen(r, wide) {
		fmt.Fprintf(&page, "%-10s%s\n", line[0], output.Line(line[1]))
	}
	shown := r.Attention
	if len(shown) > 0 {
		page.WriteString("\nNeeds attention:\n")
	}
	if !wide {
		shown = shown[:min(len(shown), maxFindings)]
	}
	for _, finding := range shown {
		fmt.Fprintf(&page, "  %s\n", output.Line(finding.Subject+": "+finding.Message))
	}
	if more := len(r.Attention) - len(shown); more > 0 {
		fmt.Fprintf(&page, "  and %d more; -o wide shows all\n", more)
	}
	_, err := io.WriteString(w, page.String())
	return err
}

func cephLines(ceph *overview.Ceph) [][2]string {
	lines := [][2]string{
		{"Ceph", output.Join(", ", ceph.Namespace+"/"+ceph.Name, ceph.Version, ceph.Phase)},
		{"Health", cmp.Or(ceph.Health, "not known yet")},
	}
	if space := ceph.Capacity; space.Total > 0 {
		lines = append(lines, [2]string{"Capacity", fmt.Sprintf("%s %s of %s raw used (%.0f%%)",
			output.Bar(space.Used, space.Total), size.Format(space.Used), size.Format(space.Total), 100*float64(space.Used)/float64(space.Total))})
	}
	return lines
}

// serviceLines wraps the counts. There is always one line.
func serviceLines(services []overview.ServiceCount, wide bool) []string {
	lines := []string{""}
	for i, s := range services {
		if s.Size == 0 && s.Running == 0 {
			continue
		}
		count, last := fmt.Sprintf("%s %d/%d", s.Name, s.Running, s.Size), len(lines)-1
		switch {
		case lines[last] == "" || len(lines[last])+len(count)+2 <= lineWidth:
			lines[last] = output.Join(", ", lines[last], count)
		case len(lines) == maxServiceLines && !wide:
			return append(lines, fmt.Sprintf("and %d more; see `stowage ls`", len(services)-i))
		default:
			lines = append(lines, count)
		}
	}
	return lines
}

// some is a count that is worth saying only above zero.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

func poolLine(pool overview.Pool) string {
	line := fmt.Sprintf("%s: %s, %s", pool.Name, pool.Type, pool.Health)
	if pool.CapacityBytes > 0 {
		line += fmt.Sprintf(", %s of %s used", size.Format(pool.CapacityBytes-pool.FreeBytes), size.Format(pool.CapacityBytes))
	}
	return line
}

func hostLine(hosts *overview.Hosts) string {
	if hosts == nil {
		return ""
	}
	return output.Join(", ", fmt.Sprintf("%d in all", hosts.Total), some(hosts.Offline, "offline"), some(hosts.Cordoned, "cordoned"), some(hosts.Maintenance, "in maintenance"))
}

func diskLine(disks *overview.Disks) string {
	if disks == nil {
		return ""
	}
	line := output.Join(", ", fmt.Sprintf("%d in all", disks.Total), some(disks.WithOSDs, "with OSDs"), some(disks.Available, "available ("+size.Format(disks.AvailableBytes)+")"))
	if disks.MayBeStale {
		line += "; from Rook's discovery, so may be stale"
	}
	return line
}

func stowageLine(installed *overview.Installation) string {
	if installed == nil {
		return ""
	}
	return installed.Image + " in namespace " + installed.Namespace
}
