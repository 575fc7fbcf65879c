package scene

import (
	"cmp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
)

// maxEntries bounds a list of findings or operations. The hosts' filters reach the rest.
const maxEntries = 50

// composer turns a reading into a scene, with no I/O.
type composer struct {
	*reading
	Commands
	now time.Time
}

func compose(r *reading, commands Commands, now time.Time) *Scene {
	c := composer{r, commands, now}
	scene := &Scene{hosts: c.drawHosts(), Pools: c.drawPools(), Services: c.drawServices(), Gaps: c.gaps()}
	scene.Figures = c.figures()
	scene.Operations = worst(c.work())
	scene.Attention = worst(slices.Concat(c.reportFindings(), hostFindings(scene.hosts), c.serviceFindings()))
	return scene
}

func worst(entries []Entry) Entries {
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(b.Level, a.Level) })
	return Entries{Worst: entries[:min(len(entries), maxEntries)], Total: len(entries)}
}

// gaps explains whatever is empty or old for another reason than that the cluster has no such thing.
func (c composer) gaps() (gaps []Entry) {
	var forbidden []string
	var refusal error
	for _, subject := range subjects {
		if err := c.unread[subject.name]; apierrors.IsForbidden(err) {
			forbidden, refusal = append(forbidden, subject.name), cmp.Or(c.unread[ofCeph], refusal, err)
		} else if err != nil {
			gaps = append(gaps, Entry{Title: "Cannot show " + subject.name, Level: Warning, Text: err.Error()})
		}
	}
	if len(forbidden) > 0 {
		gaps = append(gaps, Entry{Title: "Not permitted to read " + strings.Join(forbidden, ", "), Level: Unknown, Text: refusal.Error()})
	}
	if c.report.Stowage == nil && c.unread[ofStowage] == nil {
		gaps = append(gaps, Entry{
			Title: "Stowage is not installed", Level: Unknown, Text: "Its agents report each host's disks and cores.",
			Steps: c.step("See how to install it", "install", "--help"),
		})
	} else if c.report.Disks != nil && c.report.Disks.MayBeStale {
		gaps = append(gaps, Entry{Title: "Some disks may be out of date", Level: Unknown, Text: "They come from Rook's discovery, since their hosts have no agent."})
	}
	return gaps
}

// hostFindings has an entry for each host and part in trouble, but for those that another entry covers.
func hostFindings(hosts []*Host) (findings []Entry) {
	for _, host := range hosts {
		if host.Worst < Warning {
			continue
		}
		if host.Level >= Warning && !host.covered {
			findings = append(findings, finding(&host.Part, host.Name, host.Name))
		}
		for _, part := range host.parts() {
			if part.Level >= Warning && !part.covered {
				findings = append(findings, finding(part, part.Name+" on "+host.Name, host.Name+" "+part.Name))
			}
		}
	}
	return findings
}

func finding(part *Part, title, find string) Entry {
	return Entry{Title: title, Note: part.Use, Level: part.Level, Text: part.Remarks[0], Find: find, Steps: part.Steps[:min(len(part.Steps), 1)]}
}

// serviceFindings notes the trouble that no host shows: daemons that have no host, or no pod.
func (c composer) serviceFindings() (findings []Entry) {
	explained, known := map[string]bool{}, map[string]bool{}
	for _, host := range c.hosts {
		known[host.Hostname] = true
	}
	for i := range c.daemons {
		d := &c.daemons[i]
		explained[d.Service] = explained[d.Service] || d.Status != daemon.Running
		if !known[d.Hostname] && d.Status != daemon.Running {
			findings = append(findings, Entry{Title: d.Name, Level: max(daemonLevels[d.Status], Warning), Text: d.Reason, Steps: c.showDaemon(d)})
		}
	}
	for i := range c.services {
		if s := &c.services[i]; s.Status.Reason != "" && !explained[s.Name] {
			findings = append(findings, Entry{Title: s.Name, Level: Warning, Text: s.Status.Reason, Steps: c.step("See the service", "ls", s.Type, s.Name)})
		}
	}
	return findings
}

// reportFindings are those of `stowage status`, for the subjects that the page does not judge part by part.
func (c composer) reportFindings() (findings []Entry) {
	for _, subject := range []struct {
		name  string
		steps []Step
	}{
		{ofCeph, c.step("Diagnose the cluster", "doctor")},
		{ofPools, c.step("See the pools", "pool", "ls")},
		{ofCores, c.step("See the layouts", "cores", "describe")},
		{ofStowage, c.step("Diagnose the cluster", "doctor")},
	} {
		for _, found := range c.findings[subject.name] {
			findings = append(findings, Entry{Title: found.Subject, Level: max(Warning, when(found.Severe, Fault)), Text: found.Message, Steps: subject.steps})
		}
	}
	return findings
}

func (c composer) drawServices() (services []Service) {
	for i := range c.services {
		s := &c.services[i]
		service := Service{Name: s.Name, Running: s.Status.Running, Wanted: s.Status.Size, Placement: s.Placement.String()}
		if service.Placement == "*" {
			service.Placement = "all hosts"
		}
		switch {
		case s.Status.Running == 0 && s.Status.Size == 0:
			continue
		case s.Status.Running == 0:
			service.Level = Fault
		case s.Status.Running < s.Status.Size:
			service.Level = Warning
		}
		services = append(services, service)
	}
	return services
}

// join is strings.Join for the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
