//go:build linux

// Package guest runs a test binary in a QEMU guest, whose kernel has the device
// mapper and whose disks can be lost. See docs/guest.md.
package guest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stowage-dev/stowage/test/tools"
)

// The guest's blank disks. SCSI disk N, from 0, is target N and has the serial number diskN.
// The kernel sees one only when told to scan for it, since LVM reads every disk that there is.
const (
	SCSIDisks = 40
	// DiskSize leaves room for BlueStore's spare label at 10 GiB.
	DiskSize = 12 << 30
	// NVMeSerial is the serial number of the NVMe drive that sits in the PCIe slot NVMeSlot.
	NVMeSerial = "nvme0"
	NVMeSlot   = "7"
)

const (
	kernelFlag = "stowage_guest=1"
	exitPrefix = "guest exit code: "
	// spareTime switches off work of the kernel's that no test looks at, and that is slow under emulation.
	spareTime = "mitigations=off cryptomgr.notests init_on_alloc=0 numa_balancing=disable"
)

var hostPackages = tools.DebianPackages{"qemu-system-x86_64": "qemu-system-x86", "mkfs.ext4": "e2fsprogs"}

// Inside tells whether this process runs in the guest, where every disk may be erased.
func Inside() bool {
	line, err := os.ReadFile("/proc/cmdline")
	return err == nil && slices.Contains(strings.Fields(string(line)), kernelFlag)
}

// Run boots a guest, runs this very program in it with args, copies what it
// prints to out, and returns its exit code. The guest has stowage on its PATH.
func Run(ctx context.Context, args []string, out io.Writer) (int, error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("the guest needs root, to build its root file system: run it with sudo")
	}
	if err := hostPackages.Install(ctx); err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "stowage-guest-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	media, err := prepareMedia(ctx, dir, args)
	if err != nil {
		return 0, err
	}
	disks, err := blankDisks(dir)
	if err != nil {
		return 0, err
	}
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", slices.Concat(machine(), numaNodes(), media, disks)...)
	qemu.Dir, qemu.Stderr = dir, os.Stderr
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	console, err := qemu.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := qemu.Start(); err != nil {
		return 0, err
	}
	code, err := relay(console, out)
	return code, errors.Join(err, qemu.Wait())
}

func machine() []string {
	return []string{
		"-machine", "q35", "-accel", "tcg", "-cpu", "Nehalem", "-m", "3G",
		"-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
		// The kernel's own hot-plug driver is the one that offers a slot's light.
		"-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
		"-append", "console=ttyS0 loglevel=1 panic=-1 scsi_mod.scan=manual " + spareTime + " " + kernelFlag,
	}
}

func blankDisks(dir string) ([]string, error) {
	args := []string{"-device", "virtio-scsi-pci,bus=pcie.0", "-device", "pcie-root-port,bus=pcie.0,id=bay,chassis=1,slot=" + NVMeSlot}
	devices := numaDrives()
	devices[NVMeSerial] = "nvme,bus=bay,serial=" + NVMeSerial
	devices["sata0"] = "ide-hd,bus=ide.0,serial=sata0"
	for i := range SCSIDisks {
		devices["disk"+strconv.Itoa(i)] = fmt.Sprintf("scsi-hd,scsi-id=%d,serial=disk%[1]d", i)
	}
	for name, device := range devices {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Truncate(file, DiskSize)); err != nil {
			return nil, err
		}
		args = append(args,
			"-drive", fmt.Sprintf("if=none,format=raw,cache=unsafe,discard=unmap,detect-zeroes=unmap,id=%s,file=%[1]s", name),
			"-device", device+",drive="+name)
	}
	return args, nil
}

// relay copies the console to out until the guest powers off, and picks out the exit code.
func relay(console io.Reader, out io.Writer) (int, error) {
	code, failure := 0, errors.New("the guest stopped before its program ended")
	for lines := bufio.NewReader(console); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return code, failure
		}
		line = strings.TrimRight(line, "\r\n")
		if text, ok := strings.CutPrefix(line, exitPrefix); ok {
			code, failure = strconv.Atoi(text)
		} else {
			fmt.Fprintln(out, line)
		}
	}
}
