// Package smart asks a disk about its health, through smartctl. It changes no setting and starts no self-test.
package smart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// ErrAsleep says that the disk has stopped its motor, and was left so.
var ErrAsleep = errors.New("it is asleep, and is not woken to be asked")

// asleepStatus is an exit status that smartctl gives for nothing else.
const asleepStatus = 3

// Speaks tells whether a disk can be asked. A USB bridge may hang at the question, and a remote or virtual disk has no answer.
func Speaks(disk *v1alpha1.Disk) bool {
	return slices.Contains([]string{"nvme", "sata", "sas", "scsi"}, disk.Transport)
}

// Read asks one disk. A disk that hangs in the kernel can hold it beyond the end of ctx.
func Read(ctx context.Context, disk *v1alpha1.Disk) (v1alpha1.DiskHealth, error) {
	cmd := exec.CommandContext(ctx, "smartctl", arguments(disk)...)
	cmd.WaitDelay = time.Second
	// The exit status is a set of findings, all of which the output has too.
	out, err := cmd.Output()
	if len(out) == 0 && err != nil {
		return v1alpha1.DiskHealth{}, fmt.Errorf("run smartctl: %w", err)
	}
	return parse(out)
}

func arguments(disk *v1alpha1.Disk) []string {
	args := []string{"--json=c", "--health", "--attributes", fmt.Sprint("--nocheck=standby,", asleepStatus)}
	// Left to guess the protocol, smartctl sends commands that can start the motor.
	switch {
	case disk.Transport == "nvme":
		return append(args, "--device=nvme", disk.Path())
	case disk.Vendor == "ATA":
		args = append(args, "--device=sat")
	default:
		args = append(args, "--device=scsi", "--info", "--log=error")
	}
	if !disk.Rotational {
		args = append(args, "--log=ssd")
	}
	return append(args, disk.Path())
}

func parse(out []byte) (v1alpha1.DiskHealth, error) {
	var r report
	if err := json.Unmarshal(out, &r); err != nil {
		return v1alpha1.DiskHealth{}, fmt.Errorf("read smartctl's answer: %w", err)
	}
	if r.Smartctl.ExitStatus == asleepStatus {
		return v1alpha1.DiskHealth{}, ErrAsleep
	}
	health := r.health()
	// Any SCSI device that reports no exception passes, such as a RAID controller's volume, which never reports one.
	watchful := r.Device.Protocol != "SCSI" || r.Support.Enabled
	if r.Status != nil && watchful || health.Ailing() {
		return health, nil
	}
	if len(r.Smartctl.Messages) > 0 {
		return v1alpha1.DiskHealth{}, errors.New(r.Smartctl.Messages[0].String)
	}
	return v1alpha1.DiskHealth{}, errors.New("it has no SMART, or has it switched off")
}
