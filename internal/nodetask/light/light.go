// Package light switches the lights of a disk's bay.
package light

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/internal/nodetask/program"
)

// Plan finds the way to the light: a file under sys, which is where sysfs is mounted, or else ledctl.
// It does not read the disk, since the disk to be found is often dead.
func Plan(host hardware.Host, sys string, request nodetask.Light) (nodetask.Action, error) {
	if request.Kind != v1alpha1.LightIdent && request.Kind != v1alpha1.LightFault {
		return nil, fmt.Errorf("there is no light %q: choose ident or fault", request.Kind)
	}
	disk, missing := host.Locate(request.DiskID)
	// A light goes on where the disk is, and off where it was lit.
	slot := cmp.Or(request.Slot, disk.Slot)
	if request.On && missing == nil {
		slot = disk.Slot
	}
	if set := cmp.Or(enclosureLight(sys, slot, request), pcieLight(sys, slot, request)); set != nil {
		return func(context.Context) (string, error) { return done(request, slot), set.write() }, nil
	}
	switch {
	case missing != nil:
		return nil, fmt.Errorf("%w, and no bay with a light is known for it", missing)
	case program.Require("ledctl") != nil:
		return nil, errors.New("this host has no light for " + disk.Path() +
			": the kernel knows no enclosure bay or PCIe slot with one, and the task's image has no ledctl; find the disk by its serial number")
	}
	return func(ctx context.Context) (string, error) {
		// Without --listed-only, ledctl puts out the lights of all other disks.
		out, err := program.Run(ctx, "", "ledctl", "--listed-only", pattern(request)+"="+disk.Path())
		return strings.TrimSpace(done(request, disk.Path()) + "\n" + string(out)), err
	}, nil
}

func done(request nodetask.Light, where string) string {
	state := "off"
	if request.On {
		state = "on"
	}
	return fmt.Sprintf("the %s light of %s is %s", request.Kind, where, state)
}

func pattern(request nodetask.Light) string {
	switch {
	case request.Kind == v1alpha1.LightIdent && request.On:
		return "locate"
	case request.Kind == v1alpha1.LightIdent:
		return "locate_off"
	case request.On:
		return "failure"
	default:
		return "normal"
	}
}

// A setting is a value for a file of sysfs. With no value, the light is as it should be.
type setting struct{ file, value string }

func (s setting) write() error {
	if s.value == "" {
		return nil
	}
	file, err := os.OpenFile(s.file, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(s.value)
	return errors.Join(err, file.Close())
}

// enclosureLight takes a slot of the form "enclosure ID BAY". It picks among the
// folders that exist, so the text of a request never becomes a path.
func enclosureLight(sys, slot string, request nodetask.Light) *setting {
	name, value := "locate", "0"
	if request.Kind == v1alpha1.LightFault {
		name = "fault"
	}
	if request.On {
		value = "1"
	}
	files, _ := filepath.Glob(filepath.Join(sys, "class/enclosure/*/*", name)) // fails only for a malformed pattern
	for _, file := range files {
		bay := filepath.Dir(file)
		enclosure := filepath.Dir(bay)
		id := cmp.Or(text(filepath.Join(enclosure, "id")), filepath.Base(enclosure))
		if slot == strings.TrimSpace("enclosure "+id+" "+filepath.Base(bay)) {
			return &setting{file, value}
		}
	}
	return nil
}

// attention has the values of a PCIe slot's one indicator, which shows either light.
type attention struct{ off, ident, fault string }

var (
	// A standard indicator blinks to identify, and is steady for a fault.
	standard = attention{off: "0", ident: "2", fault: "1"}
	// Behind Intel's VMD the kernel passes on four raw bits.
	vmd = attention{off: "15", ident: "7", fault: "13"}
)

// pcieLight takes a slot of the form "PCIe NAME".
func pcieLight(sys, slot string, request nodetask.Light) *setting {
	files, _ := filepath.Glob(filepath.Join(sys, "bus/pci/slots/*/attention")) // fails only for a malformed pattern
	for _, file := range files {
		dir := filepath.Dir(file)
		if slot != "PCIe "+filepath.Base(dir) {
			continue
		}
		values := standard
		// VMD's domains begin at 10000, above those of real buses.
		if domain, _, _ := strings.Cut(text(filepath.Join(dir, "address")), ":"); len(domain) > 4 {
			values = vmd
		}
		own, other := values.ident, values.fault
		if request.Kind == v1alpha1.LightFault {
			own, other = other, own
		}
		switch {
		case request.On:
			return &setting{file, own}
		case text(file) == other:
			return &setting{file: file}
		default:
			return &setting{file, values.off}
		}
	}
	return nil
}

// text reads an attribute that may be missing.
func text(file string) string {
	data, _ := os.ReadFile(file)
	return strings.TrimSpace(string(data))
}
