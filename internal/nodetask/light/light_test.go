//go:build linux

package light

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

const (
	bay     = "sys/class/enclosure/0:0:9:0/Slot 04"
	inBay   = "serial:A"
	noBay   = "serial:B"
	bayName = "enclosure 0x5000 Slot 04"
)

// newHost makes a machine with an enclosure, a slot behind VMD, and two disks that cannot be opened.
func newHost(t *testing.T) (root string) {
	t.Helper()
	root = t.TempDir()
	t.Setenv("PATH", filepath.Join(root, "bin"))
	for name, content := range map[string]string{
		"proc/1/mountinfo": "", "dev/sda": "", "dev/sdb": "", "bin/none": "",
		"sys/block/sda/device/serial": "A", "sys/block/sdb/device/serial": "B",
		"sys/class/enclosure/0:0:9:0/id": "0x5000\n", bay + "/locate": "0", bay + "/fault": "0",
		"sys/bus/pci/slots/2/address": "10000:01:00\n", "sys/bus/pci/slots/2/attention": "15\n",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../../../../"+bay, filepath.Join(root, "sys/block/sda/device/enclosure_device:Slot 04")); err != nil {
		t.Fatal(err)
	}
	return root
}

func run(t *testing.T, root string, request nodetask.Light) (string, error) {
	t.Helper()
	action, err := Plan(hardware.Host{FS: os.DirFS(root)}, filepath.Join(root, "sys"), request)
	if err != nil {
		return "", err
	}
	return action(t.Context())
}

func TestLightsInSysfs(t *testing.T) {
	root := newHost(t)
	for _, step := range []struct {
		request    nodetask.Light
		file, want string
	}{
		{nodetask.Light{DiskID: inBay, Kind: v1alpha1.LightIdent, On: true}, bay + "/locate", "1"},
		{nodetask.Light{DiskID: inBay, Slot: "PCIe 2", Kind: v1alpha1.LightFault, On: true}, bay + "/fault", "1"},
		{nodetask.Light{DiskID: "serial:pulled", Slot: bayName, Kind: v1alpha1.LightIdent}, bay + "/locate", "0"},
		{nodetask.Light{DiskID: "serial:pulled", Slot: "PCIe 2", Kind: v1alpha1.LightIdent, On: true}, "sys/bus/pci/slots/2/attention", "7"},
		{nodetask.Light{DiskID: inBay, Slot: "PCIe 2", Kind: v1alpha1.LightIdent}, "sys/bus/pci/slots/2/attention", "15"},
	} {
		if _, err := run(t, root, step.request); err != nil || text(filepath.Join(root, step.file)) != step.want {
			t.Errorf("%+v: %s is %q, %v; want %s", step.request, step.file, text(filepath.Join(root, step.file)), err, step.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	root := newHost(t)
	for want, request := range map[string]nodetask.Light{
		"has no light for /dev/sdb": {DiskID: noBay, Kind: v1alpha1.LightIdent, On: true},
		"no such disk":              {DiskID: "serial:pulled", Slot: "PCIe ../slots/2", Kind: v1alpha1.LightIdent},
		"choose ident or fault":     {DiskID: inBay, Kind: "power"},
	} {
		if _, err := run(t, root, request); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %q", err, want)
		}
	}
}

func TestLedctl(t *testing.T) {
	root := newHost(t)
	if err := os.WriteFile(filepath.Join(root, "bin", "ledctl"), []byte("#!/bin/sh\necho \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	out, err := run(t, root, nodetask.Light{DiskID: noBay, Kind: v1alpha1.LightFault, On: true})
	if want := "the fault light of /dev/sdb is on\n--listed-only failure=/dev/sdb"; err != nil || out != want {
		t.Errorf("output = %q, %v; want %q", out, err, want)
	}
}
