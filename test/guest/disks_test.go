//go:build guest && linux

package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/nodetask"
	"github.com/stowage-dev/stowage/test/expect"
)

var must = expect.NoError

// sh runs a script that must pass, with args as $1 and so on, and returns its output.
func sh(t *testing.T, script string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", script, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// taskCommand runs the real binary, as its Job would.
func taskCommand(t *testing.T, request nodetask.Request) *exec.Cmd {
	t.Helper()
	text, err := json.Marshal(request)
	must(t, err)
	t.Log("running", request.Task())
	must(t, os.WriteFile("/dev/termination-log", nil, 0o600))
	return exec.Command("stowage", "node", request.Task(), "--request", string(text))
}

// runTask returns the termination message, and whether the task passed.
func runTask(t *testing.T, request nodetask.Request) (string, bool) {
	t.Helper()
	out, runErr := taskCommand(t, request).CombinedOutput()
	message, err := os.ReadFile("/dev/termination-log")
	if len(message) == 0 {
		t.Fatalf("the task left no message: %v, %v\n%s", runErr, err, out)
	}
	return string(message), runErr == nil
}

func succeeds(t *testing.T, request nodetask.Request) string {
	t.Helper()
	message, ok := runTask(t, request)
	if !ok {
		t.Fatalf("%s: %s", request.Task(), message)
	}
	return message
}

func refuses(t *testing.T, request nodetask.Request, reason string) {
	t.Helper()
	if message, ok := runTask(t, request); ok || !strings.HasPrefix(message, nodetask.RefusedPrefix) || !strings.Contains(message, reason) {
		t.Fatalf("%s said %q, want a refusal with %q", request.Task(), message, reason)
	}
}

// A disk is one of the guest's SCSI disks.
type disk struct{ id, path string }

var disksTaken int

// newDisk plugs in a disk that no test has used, until the test ends.
func newDisk(t *testing.T) disk {
	t.Helper()
	id := fmt.Sprintf("serial:QEMU_QEMU_HARDDISK_disk%d", disksTaken)
	must(t, os.WriteFile("/sys/class/scsi_host/host0/scan", fmt.Appendf(nil, "0 %d 0", disksTaken), 0))
	disksTaken++
	for {
		// The driver takes the disk up in the background.
		found, err := hardware.Local(nil).Locate(id)
		if errors.Is(err, hardware.ErrNoDisk) {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		must(t, err)
		t.Cleanup(func() { _ = os.WriteFile(deleteFile(found.Path()), []byte("1"), 0) })
		return disk{id, found.Path()}
	}
}

func deleteFile(path string) string { return "/sys/block/" + filepath.Base(path) + "/device/delete" }

func (d disk) look(t *testing.T) v1alpha1.Disk {
	t.Helper()
	found, err := hardware.Local(nil).Find(d.id)
	must(t, err)
	return found
}

// vanish takes the disk from the kernel, as pulling it does. Mappings on it stay.
func (d disk) vanish(t *testing.T) {
	t.Helper()
	must(t, os.WriteFile(deleteFile(d.path), []byte("1"), 0))
}

// wantBlank asks blkid too, which shares no code with the wipe.
func (d disk) wantBlank(t *testing.T) {
	t.Helper()
	if found := d.look(t); !found.Available() {
		t.Errorf("%s %s", d.path, strings.Join(found.Unavailable, ", "))
	}
	if labels := sh(t, `wipefs "$1"`, d.path); labels != "" {
		t.Errorf("wipefs finds on %s:\n%s", d.path, labels)
	}
}

// newGroup makes a volume group of the disks.
func newGroup(t *testing.T, disks ...disk) string {
	t.Helper()
	var paths []string
	for _, d := range disks {
		paths = append(paths, d.path)
	}
	name := "ceph-" + uuid.NewString()
	sh(t, `vgcreate --devices "$2" "$1" $3`, name, strings.Join(paths, ","), strings.Join(paths, " "))
	return name
}

const (
	ourCluster   = "11111111-1111-4111-8111-111111111111"
	otherCluster = "22222222-2222-4222-8222-222222222222"
)

func newOSD(cluster string, id int32) nodetask.OSD {
	return nodetask.OSD{ClusterFSID: cluster, ID: id, UUID: uuid.NewString()}
}

// A volume is a logical volume with ceph-volume's name and tags. ceph-volume
// itself takes a minute for each under emulation, and prepare_test.go uses it.
type volume struct{ path, uuid string }

func newVolume(t *testing.T, group string, osd nodetask.OSD, role string) volume {
	t.Helper()
	name := "osd-" + role + "-" + uuid.NewString()
	if role == "block" {
		name = "osd-block-" + osd.UUID
	}
	id := sh(t, `lvcreate -qq -y -L 1100M -n "$2" "$1" --addtag "ceph.type=$3" --addtag "ceph.cluster_fsid=$4" --addtag "ceph.osd_fsid=$5" --addtag "ceph.osd_id=$6"
		lvs --noheadings -o lv_uuid "$1/$2"`, group, name, role, osd.ClusterFSID, osd.UUID, fmt.Sprint(osd.ID))
	return volume{"/dev/" + group + "/" + name, id}
}

// encrypt opens a new dm-crypt mapping on a device, and returns its path.
func encrypt(t *testing.T, device, name string) string {
	t.Helper()
	sh(t, `echo key | cryptsetup luksFormat -q --luks2-keyslots-size 1M --key-file - "$1"; echo key | cryptsetup open --key-file - "$1" "$2"`, device, name)
	return "/dev/mapper/" + name
}

func (v volume) encrypted(t *testing.T) volume {
	t.Helper()
	encrypt(t, v.path, v.uuid)
	return v
}

func isOpen(name string) bool { return exec.Command("dmsetup", "status", name).Run() == nil }

// label writes a BlueStore label of an OSD's data at each offset, as Ceph 19 does.
func label(t *testing.T, device string, osd nodetask.OSD, offsets ...int64) {
	t.Helper()
	text := func(s string) string { return string([]byte{byte(len(s)), 0, 0, 0}) + s }
	id := uuid.MustParse(osd.UUID)
	data := "bluestore block device\n" + osd.UUID + "\n" + "\x02\x01\x00\x00\x00\x00" + string(id[:]) + strings.Repeat("\x00", 16) +
		text("main") + "\x01\x00\x00\x00" + text("ceph_fsid") + text(osd.ClusterFSID)
	file, err := os.OpenFile(device, os.O_WRONLY|os.O_SYNC, 0)
	must(t, err)
	defer file.Close()
	for _, offset := range offsets {
		_, err := file.WriteAt([]byte(data), offset)
		must(t, err)
	}
}

func hasLabel(t *testing.T, device string, offset int64) bool {
	t.Helper()
	return sh(t, `dd "if=$1" iflag=direct,skip_bytes "skip=$2" bs=4096 count=1 | head -c 9`, device, fmt.Sprint(offset)) == "bluestore"
}

// hold opens a device as a running OSD does, until the test ends or release is called.
func hold(t *testing.T, device string) (release func()) {
	t.Helper()
	file, err := os.OpenFile(device, os.O_RDONLY|os.O_EXCL, 0)
	must(t, err)
	release = func() { _ = file.Close() }
	t.Cleanup(release)
	return release
}
