package hardware_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/fakehost"
)

func twoDisks(t *testing.T) (*fakehost.Machine, *hardware.Scanner) {
	m := fakehost.New(t)
	m.AttachSATA("sda")
	m.AttachSATA("sdb")
	scanner := hardware.NewScanner(m.Host, time.Minute)
	scanWith(t, scanner, false)
	m.Opens("sda")
	return m, scanner
}

func TestAnIdleDiskIsReadOnlyForARefresh(t *testing.T) {
	m, scanner := twoDisks(t)
	m.WriteUnseen("sda", 0, "XFSB")
	m.Write("sdb", 1<<30, "bluestore block device")
	disks := scanWith(t, scanner, false)
	wantReason(t, disks["sdb"], "spare BlueStore label")
	if opens := m.Opens("sda"); opens > 0 {
		t.Errorf("the idle disk was opened %d times", opens)
	}
	wantReason(t, scanWith(t, scanner, true)["sda"], "xfs")
}

func TestABusyDiskGetsOneReadPerScan(t *testing.T) {
	m, scanner := twoDisks(t)
	m.Write("sda", 0, "bluestore block device")
	m.Write("sda", 1<<30, "bluestore block device")
	scanWith(t, scanner, false)
	m.Opens("sda")
	for range 5 {
		m.Write("sda", 3<<30, "objects")
		scanWith(t, scanner, false)
	}
	if opens := m.Opens("sda"); opens != 5 {
		t.Errorf("opened %d times in 5 scans", opens)
	}
	zeros := string(make([]byte, 4096))
	m.Write("sda", 0, zeros)
	wantReason(t, scanWith(t, scanner, false)["sda"], "spare BlueStore label")
	// A change beyond the head shows once the writes have ended.
	m.Write("sda", 1<<30, zeros)
	scanWith(t, scanner, false)
	wantReason(t, scanWith(t, scanner, false)["sda"], "")
}

func TestAHungDiskStallsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, scanner := twoDisks(t)
		release := make(chan struct{})
		m.Fault("sda", func() error { <-release; return nil })
		wantReason(t, scanWith(t, scanner, true)["sda"], "does not answer")

		began := time.Now()
		m.Write("sdb", 0, "XFSB")
		for range 5 {
			disks := scanWith(t, scanner, true)
			wantReason(t, disks["sdb"], "xfs")
			if wantReason(t, disks["sda"], "does not answer"); disks["sda"].ID != "naa.5000sda" {
				t.Errorf("the hung disk lost its identity: %+v", disks["sda"])
			}
		}
		if opens, waited := m.Opens("sda"), time.Since(began); opens != 1 || waited > 0 {
			t.Errorf("%d reads hang, and later scans waited %s", opens, waited)
		}

		// The read that began before those refreshes does not stand in for them.
		close(release)
		synctest.Wait()
		m.WriteUnseen("sda", 0, "XFSB")
		wantReason(t, scanWith(t, scanner, false)["sda"], "xfs")
	})
}

func TestADeadDiskKeepsItsContentsAndIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, scanner := twoDisks(t)
		m.Write("sda", 0, "XFSB")
		scanWith(t, scanner, false)
		m.Fault("sda", func() error { return errors.New("EIO") })
		disk := scanWith(t, scanner, true)["sda"]
		wantReason(t, disk, "EIO")
		wantReason(t, disk, "xfs")
		m.Opens("sda")
		for range 60 {
			time.Sleep(time.Second)
			scanWith(t, scanner, false)
		}
		if opens := m.Opens("sda"); opens == 0 || opens > 6 {
			t.Errorf("tried %d times in a minute", opens)
		}
		m.Fault("sda", nil)
		m.WriteUnseen("sda", 0, "\x00\x00\x00\x00")
		time.Sleep(2 * time.Minute)
		wantReason(t, scanWith(t, scanner, false)["sda"], "")
	})
}

func TestADeadDiskNamesItsOSDAfterARestart(t *testing.T) {
	m := fakehost.New(t)
	m.Attach("x/block/sda", attrs{"device/wwid": "naa.5000a", "sda1/partition": "1", "sda1/start": "2048", "sda1/size": "4096"})
	m.AttachSATA("sdb")
	m.AttachSATA("sdc")
	labelled := func(name, id, partition string) v1alpha1.Disk {
		return v1alpha1.Disk{Name: name, ID: id, OSDs: []v1alpha1.OSDVolume{{ID: new(int32(7)), UUID: "u", Partition: partition}}}
	}
	for _, name := range []string{"sda", "sdc"} {
		m.Fault(name, func() error { return errors.New("EIO") })
	}
	scanner := hardware.NewScanner(m.Host, time.Minute)
	scanner.Recall([]v1alpha1.Disk{labelled("sdz", "naa.5000a", "sdz1"), labelled("sdb", "naa.5000sdb", ""), labelled("sdc", "naa.5000other", "")})
	disks := scanWith(t, scanner, false)
	if dead := disks["sda"]; !hardware.Unreadable(dead) || len(dead.OSDs) != 1 || dead.OSDs[0].Partition != "sda1" {
		t.Errorf("the dead disk is %+v", dead)
	}
	if osds := slices.Concat(disks["sdb"].OSDs, disks["sdc"].OSDs); len(osds) > 0 {
		t.Errorf("a disk that reads as blank, or another under an old name, has %+v", osds)
	}
}

func TestASystemDiskIsNotRereadAfterEachLogLine(t *testing.T) {
	m := fakehost.New(t)
	m.Attach("x/block/sda", attrs{"sda1/partition": "1", "sda1/start": "2048", "sda1/size": "4096", "sda1/dev": "8:1"})
	m.File("proc/1/mountinfo", "1 0 8:1 / / rw - ext4 /dev/root rw\n")
	scanner := hardware.NewScanner(m.Host, time.Minute)
	scanWith(t, scanner, false)
	m.Opens("sda")
	m.Write("sda", 1<<20, "log")
	scanWith(t, scanner, false)
	scanWith(t, scanner, false)
	if opens := m.Opens("sda"); opens != 1 {
		t.Errorf("opened %d times", opens)
	}
}
