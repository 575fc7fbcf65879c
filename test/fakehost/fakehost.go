// Package fakehost lays out sysfs, /dev and /proc in a folder, for disks that a
// test machine lacks and faults that a real disk will not show on demand.
package fakehost

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/stowage-dev/stowage/internal/hardware"
)

// DiskSize is the size of every disk, which is a sparse file.
const DiskSize = 16 << 30

// Machine is a host whose device files are plain files.
type Machine struct {
	hardware.Host
	t    testing.TB
	root string

	mu     sync.Mutex
	count  int
	opens  map[string]int
	faults map[string]func() error
}

// New returns a machine without disks.
func New(t testing.TB) *Machine {
	m := &Machine{t: t, root: t.TempDir(), opens: map[string]int{}, faults: map[string]func() error{}}
	m.Host = hardware.Host{FS: os.DirFS(m.root), Open: m.open}
	m.must(os.MkdirAll(filepath.Join(m.root, "sys/block"), 0o755))
	m.File("proc/1/mountinfo", "")
	return m
}

func (m *Machine) must(err error) {
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *Machine) place(name string) string {
	full := filepath.Join(m.root, name)
	m.must(os.MkdirAll(filepath.Dir(full), 0o755))
	return full
}

// File writes a file in one step, as sysfs would show it.
func (m *Machine) File(name, text string) {
	m.must(os.WriteFile(m.place("next"), []byte(text), 0o644))
	m.must(os.Rename(m.place("next"), m.place(name)))
}

// Link makes a symbolic link.
func (m *Machine) Link(name, target string) { m.must(os.Symlink(target, m.place(name))) }

// Remove deletes a file or link.
func (m *Machine) Remove(name string) { m.must(os.Remove(m.place(name))) }

// Attach adds a blank disk whose folder is sys/devices/FOLDER, with these attributes.
func (m *Machine) Attach(folder string, attributes map[string]string) {
	m.count++
	all := map[string]string{"size": strconv.Itoa(DiskSize / 512), "dev": fmt.Sprintf("8:%d", 16*m.count), "stat": "0 0 0 0 0 0 0 0 0 0 0"}
	maps.Copy(all, attributes)
	for name, value := range all {
		m.File(path.Join("sys/devices", folder, name), value+"\n")
	}
	name := path.Base(folder)
	m.File("dev/"+name, "")
	m.must(os.Truncate(m.place("dev/"+name), DiskSize))
	m.Link("sys/block/"+name, "../devices/"+folder)
}

// AttachSATA adds a blank spinning disk with the identity naa.5000NAME.
func (m *Machine) AttachSATA(name string) {
	m.Attach("pci0000:00/0000:00:17.0/ata1/host0/"+name+"/block/"+name, map[string]string{"device/wwid": "naa.5000" + name, "queue/rotational": "1"})
}

// WriteUnseen changes a disk's bytes, as another host on the same bus would.
func (m *Machine) WriteUnseen(name string, offset int64, data string) {
	file, err := os.OpenFile(m.place("dev/"+name), os.O_WRONLY, 0)
	m.must(err)
	defer file.Close()
	_, err = file.WriteAt([]byte(data), offset)
	m.must(err)
}

// Write changes a disk's bytes and counts the write, as the kernel would.
func (m *Machine) Write(name string, offset int64, data string) {
	m.WriteUnseen(name, offset, data)
	m.count++
	m.File("sys/block/"+name+"/stat", fmt.Sprintf("0 0 0 0 %d 0 %d 0 0 0 0\n", m.count, 8*m.count))
}

// Fault makes every open of a disk call fault first, which may block or fail. Nil mends the disk.
func (m *Machine) Fault(name string, fault func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faults[name] = fault
}

// Opens returns how often a disk was opened since the last call.
func (m *Machine) Opens(name string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer delete(m.opens, name)
	return m.opens[name]
}

func (m *Machine) open(device, _ string) (hardware.Device, error) {
	m.mu.Lock()
	m.opens[path.Base(device)]++
	fault := m.faults[path.Base(device)]
	m.mu.Unlock()
	if fault != nil {
		if err := fault(); err != nil {
			return nil, err
		}
	}
	return os.Open(filepath.Join(m.root, device))
}
