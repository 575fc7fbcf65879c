package scene

import (
	"cmp"
	"fmt"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stowage-dev/stowage/internal/ceph/daemon"
	"github.com/stowage-dev/stowage/internal/size"
)

var healthLevels = map[string]Level{"": Unknown, "HEALTH_WARN": Warning, "HEALTH_ERR": Fault}

func (c composer) figures() []Figure {
	figures := append(c.cephFigures(), c.hostFigure(), c.diskFigure())
	var hosts, inForce int
	for _, layout := range c.report.Layouts {
		hosts, inForce = hosts+layout.Hosts, inForce+layout.InForce
	}
	if hosts > 0 {
		figures = append(figures, Figure{Label: "Core layouts", Value: fmt.Sprintf("%d of %d", inForce, hosts), Note: "hosts in force", Level: when(inForce < hosts, Warning)})
	}
	return figures
}

// absent is the figure of a subject that has nothing to count.
func (c composer) absent(label, subject, otherwise string) Figure {
	if err := c.unread[subject]; apierrors.IsForbidden(err) {
		otherwise = "not permitted to read"
	} else if err != nil {
		otherwise = "cannot be read"
	}
	return Figure{Label: label, Value: "–", Note: otherwise}
}

func (c composer) cephFigures() []Figure {
	ceph := c.report.Ceph
	if ceph == nil {
		return []Figure{c.absent("Ceph", ofCeph, "no CephCluster")}
	}
	figures := []Figure{{
		Label: "Ceph", Value: cmp.Or(ceph.Health, "Not known yet"), Level: healthLevels[ceph.Health],
		Note: join(" · ", ceph.Namespace+"/"+ceph.Name, ceph.Version),
	}}
	if space := ceph.Capacity; space.Total > 0 {
		figures = append(figures, Figure{Label: "Raw capacity", Value: size.Format(space.Total), Meter: used(space.Used, space.Total)})
	}
	if c.unread[ofServices] != nil {
		return append(figures, c.absent("OSDs", ofServices, ""))
	}
	var osds, running int
	for i := range c.daemons {
		if d := &c.daemons[i]; d.Type == daemon.TypeOSD {
			osds++
			if d.Status == daemon.Running {
				running++
			}
		}
	}
	return append(figures, Figure{Label: "OSDs", Value: fmt.Sprintf("%d of %d", running, osds), Note: "running", Level: when(running < osds, Warning)})
}

func (c composer) hostFigure() Figure {
	hosts := c.report.Hosts
	if hosts == nil {
		return c.absent("Hosts", ofHosts, "")
	}
	note := join(" · ", some(hosts.Offline, "offline"), some(hosts.Maintenance, "in maintenance"), some(hosts.Cordoned, "cordoned"))
	return Figure{Label: "Hosts", Value: strconv.Itoa(hosts.Total), Note: cmp.Or(note, "none offline"), Level: when(hosts.Offline > 0, Fault)}
}

func (c composer) diskFigure() Figure {
	disks := c.report.Disks
	if disks == nil {
		return c.absent("Disks", ofDisks, "none reported")
	}
	free := some(disks.Available, "free ("+size.Format(disks.AvailableBytes)+")")
	ailing := 0
	for _, host := range c.devices {
		for i := range host.Devices {
			if host.Devices[i].Ailing() {
				ailing++
			}
		}
	}
	note := join(" · ", some(ailing, "to replace"), cmp.Or(free, "none free"))
	return Figure{Label: "Disks", Value: strconv.Itoa(disks.Total), Note: note, Level: when(ailing > 0, Warning)}
}

func used(bytes, total int64) *Meter {
	return &Meter{bytes, total, fmt.Sprintf("%s used, %.0f%%", size.Format(bytes), 100*float64(bytes)/float64(total))}
}

// when is a level that holds under a condition.
func when(condition bool, level Level) Level {
	if condition {
		return level
	}
	return Fine
}
