package hardware_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// FuzzParseList compares with the kubelet's reader, which has no limits and no strides.
func FuzzParseList(f *testing.F) {
	for _, seed := range []string{"", "1,4-7", " 3 - 5\r\n", "0-15:2/8", "isolcpus=domain,2-7", "0-4000000000", "8191"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cpus, err := hardware.ParseIsolcpus(text)
		if err != nil {
			return
		}
		if list := cpus.List(); len(list) > 0 && (list[0] < 0 || list[len(list)-1] >= hardware.MaxCPUs) {
			t.Fatalf("%q is %s", text, cpus)
		}
		if again, err := hardware.ParseList(cpus.String()); err != nil || !again.Equals(cpus) {
			t.Errorf("%s came back as %s: %v", cpus, again, err)
		}
		if theirs, err := cpuset.Parse(text); err == nil && !theirs.Equals(cpus) {
			t.Errorf("%q is %s, and to the kubelet %s", text, cpus, theirs)
		}
	})
}

// checkCores fails unless there are cores, each has a CPU, and no CPU is in two.
func checkCores(t *testing.T, topology v1alpha1.Topology) {
	threads := 0
	for _, core := range topology.Cores {
		if threads += len(core.CPUs); len(core.CPUs) == 0 {
			t.Errorf("core %d has no CPU", core.ID)
		}
	}
	if threads == 0 || threads != hardware.CPUs(topology.Cores...).Size() {
		t.Errorf("the cores are %s", summary(topology))
	}
}

func FuzzReadLscpu(f *testing.F) {
	f.Add("# CPU,Core,Socket,Node,,L1d\n0,0,0,0,,0\n1,1,1,1,,1\n2,0,0,0,,0\n")
	f.Add("CPU NODE SOCKET CORE ONLINE MAXMHZ\n0 0 0 0 yes 3900,0000\n1 - 1 1 no -\n")
	f.Add("\ufeff\"Socket\",\"CPU\",\"Core\"\r\n,0,0\r\n,3,\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		topology, err := hardware.ReadLscpu(strings.NewReader(text))
		if err != nil {
			return
		}
		checkCores(t, topology)
		var plain strings.Builder
		for _, core := range topology.Cores {
			node := ""
			if core.NUMANode != nil {
				node = fmt.Sprint(*core.NUMANode)
			}
			for _, cpu := range core.CPUs {
				fmt.Fprintf(&plain, "%d,%d,%d,%s\n", cpu, core.ID, core.Socket, node)
			}
		}
		if again, err := hardware.ReadLscpu(strings.NewReader(plain.String())); err != nil || !reflect.DeepEqual(again, topology) {
			t.Errorf("%s came back as %s: %v", summary(topology), summary(again), err)
		}
	})
}

func tree(files map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range files {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

func FuzzReadTopology(f *testing.F) {
	f.Add("0-2\n", "0,2\n", "1\n", "0-3\n", "0-1\n", "10 21\n", "2100000\n")
	f.Add("0\x00", "0-8191", "", "", "0", "-1 x", "-5")
	f.Fuzz(func(t *testing.T, online, even, odd, present, node, distance, frequency string) {
		const system = "sys/devices/system/"
		files := map[string]string{
			system + "cpu/online": online, system + "cpu/present": present, system + "cpu/isolated": odd, system + "cpu/cpu0/cpufreq/base_frequency": frequency,
			system + "node/node0/cpulist": node, system + "node/node0/distance": distance, system + "node/node1/cpulist": odd,
		}
		for cpu := range 4 {
			files[fmt.Sprintf("%scpu/cpu%d/topology/thread_siblings_list", system, cpu)] = []string{even, odd}[cpu%2]
		}
		topology, err := hardware.ReadTopology(tree(files))
		if err != nil {
			return
		}
		checkCores(t, topology)
		cpus := hardware.CPUs(topology.Cores...)
		if listed, err := hardware.ParseList(online); err == nil && !listed.Equals(cpus) {
			t.Errorf("%s are online, and the cores have %s", listed, cpus)
		}
		isolated, isolatedErr := cpuset.Parse(topology.Isolated)
		offline, offlineErr := cpuset.Parse(topology.Offline)
		if isolatedErr != nil || offlineErr != nil || !isolated.IsSubsetOf(cpus) || !offline.Intersection(cpus).IsEmpty() {
			t.Errorf("of %s, %q are isolated and %q offline", cpus, topology.Isolated, topology.Offline)
		}
		if row := topology.NUMANodes[0].Distances; row != nil && len(row) != len(topology.NUMANodes) {
			t.Errorf("the distances are %v", row)
		}
	})
}

type blankDevice struct{}

func (blankDevice) ReadAt(p []byte, _ int64) (int, error) { clear(p); return len(p), nil }
func (blankDevice) Close() error                          { return nil }

// FuzzDiskInSysfs checks that a disk's firmware can neither steer a terminal nor get its node's report refused.
func FuzzDiskInSysfs(f *testing.F) {
	f.Add("Example 8TB\n", "\x00\x80\x00\x04S123", "naa.5000c500\n", "2048\n", "wwn-0x5000c500", "36 25 8:0 / /mnt/a\\040b rw - xfs /dev/sda rw\n")
	f.Add("\x1b[2J$(HOME)\u202e\xff", "\x00\x80\xff\xff\n--all", "", "18014398509481985", "ata-$(ROOK_CEPH_SECRET)", " - \n")
	f.Add(strings.Repeat("盘", 300), "", "eui."+strings.Repeat("İ", 300), "-1", "a b", "")
	f.Fuzz(func(t *testing.T, model, page, wwid, sectors, link, mounts string) {
		const disk = "sys/block/sda/"
		files := tree(map[string]string{
			disk + "device/model": model, disk + "device/vendor": model, disk + "device/vpd_pg80": page, disk + "device/wwid": wwid,
			disk + "size": sectors, disk + "dev": "8:0", "dev/sda": "", "proc/1/mountinfo": mounts,
		})
		if fs.ValidPath(link) && link != "." && !strings.Contains(link, "/") {
			files["dev/disk/by-id/"+link] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../../sda")}
		}
		open := func(string, string) (hardware.Device, error) { return blankDevice{}, nil }
		found := scanWith(t, hardware.NewScanner(hardware.Host{FS: files, Open: open}, time.Hour), true)["sda"]
		for text, limit := range map[string]int{found.Model: 256, found.Serial: 256, found.ID: 512, found.StablePath(): 512, strings.Join(found.Mounts, ""): 32 * 4096} {
			if utf8.RuneCountInString(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("it would publish %q", text)
			}
		}
		// A claim stores the identity, which must still name the disk once the API server has had it.
		var stored v1alpha1.Disk
		published, _ := json.Marshal(found)
		if err := json.Unmarshal(published, &stored); err != nil || stored.ID != found.ID || found.Name != "sda" || found.SizeBytes < 0 {
			t.Errorf("%+v was stored as %+v: %v", found, stored, err)
		}
		if strings.ContainsAny(found.StablePath(), "$ ") {
			t.Errorf("Rook would get the path %q", found.StablePath())
		}
	})
}
