//go:build guest && linux

package guest

import (
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func TestLightOfAnNVMeSlot(t *testing.T) {
	const id = "serial:QEMU_NVMe_Ctrl_" + NVMeSerial + "_1"
	for _, step := range []struct {
		request nodetask.Light
		want    string
	}{
		{nodetask.Light{DiskID: id, Kind: v1alpha1.LightIdent, On: true}, "2"},
		{nodetask.Light{DiskID: id, Kind: v1alpha1.LightFault, On: true}, "1"},
		{nodetask.Light{DiskID: id, Kind: v1alpha1.LightIdent}, "1"},
		{nodetask.Light{DiskID: "serial:pulled", Slot: "PCIe " + NVMeSlot, Kind: v1alpha1.LightFault}, "0"},
	} {
		succeeds(t, step.request)
		if got := sh(t, `cat "/sys/bus/pci/slots/$1/attention"`, NVMeSlot); got != step.want {
			t.Errorf("after %+v the indicator is %s, want %s", step.request, got, step.want)
		}
	}
}

func TestHostWithoutLightsSaysSo(t *testing.T) {
	refuses(t, nodetask.Light{DiskID: newDisk(t).id, Kind: v1alpha1.LightIdent, On: true}, "has no light")
}
