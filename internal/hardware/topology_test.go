package hardware_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/fakehost"
	"github.com/stowage-dev/stowage/test/shared"
)

func recorded(t *testing.T, name string) fs.FS {
	t.Helper()
	text, err := os.ReadFile(shared.Path(t, "topologies/"+name+".sysfs.json"))
	var sysfs struct{ Files, Links map[string]string }
	if err := errors.Join(err, json.Unmarshal(text, &sysfs)); err != nil {
		t.Fatal(err)
	}
	tree := fstest.MapFS{}
	for name, text := range sysfs.Files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	for name, target := range sysfs.Links {
		tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
	}
	return tree
}

func TestSixRealMachinesReadAsLscpuReadsThem(t *testing.T) {
	for name, want := range map[string]string{
		"xeon-2s-smt-snc": "40 cores, CPUs 0-79, offline , 4 nodes, distances [10 21 11 21], 0 kHz",
		"opteron-4s-8n":   "32 cores, CPUs 0-63, offline , 8 nodes, distances [10 16 16 22 16 22 16 22], 0 kHz",
		"arm-2s-4n":       "128 cores, CPUs 0-127, offline , 4 nodes, distances [10 16 32 33], 0 kHz",
		"hybrid-6p8e":     "14 cores, CPUs 0-19, offline , 1 nodes, distances [10], 1900000 kHz",
		"xeon-2s-offline": "17 cores, CPUs 4-20, offline 0-3,21-23, 1 nodes, distances [], 0 kHz",
		"xeon-2s-disks":   "16 cores, CPUs 0-15, offline , 2 nodes, distances [10 21], 0 kHz",
	} {
		read, err := hardware.ReadTopology(recorded(t, name))
		text, fileErr := os.ReadFile(shared.Path(t, "topologies/"+name+".lscpu.txt"))
		listed, lscpuErr := hardware.ReadLscpu(strings.NewReader(string(text)))
		if err := errors.Join(err, fileErr, lscpuErr); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(listed.Cores, read.Cores, cmpopts.IgnoreFields(v1alpha1.Core{}, "BaseFrequencyKHz", "EnergyPreference")); diff != "" {
			t.Errorf("%s (-lscpu +sysfs):\n%s", name, diff)
		}
		got := fmt.Sprintf("%d cores, CPUs %s, offline %s, %d nodes, distances %v, %d kHz", len(read.Cores), hardware.CPUs(read.Cores...),
			read.Offline, len(read.NUMANodes), read.NUMANodes[0].Distances, read.Cores[0].BaseFrequencyKHz)
		if got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}

func summary(topology v1alpha1.Topology) string {
	var cores []string
	for _, core := range topology.Cores {
		cores = append(cores, fmt.Sprintf("%d/%d%v", core.Socket, core.ID, core.CPUs))
	}
	return strings.Join(cores, " ")
}

func TestANodeThatIsAContainerOffersOnlyItsOwnCPUs(t *testing.T) {
	for _, file := range []string{"cpuset.cpus.effective", "cpuset/cpuset.effective_cpus"} {
		m := fakehost.New(t)
		m.CPUs("", 2, 2)
		m.File("proc/1/root/sys/fs/cgroup/"+file, "1-2,5\n")
		topology, err := m.Topology(v1alpha1.HardwareOverrides{})
		if got := summary(topology); err != nil || got != "0/1[1 5] 1/2[2]" || topology.Withheld != "0,3-4,6-7" {
			t.Errorf("%s: %s without %s: %v", file, got, topology.Withheld, err)
		}
	}
}

func TestADamagedSysfsIsNamed(t *testing.T) {
	for file, text := range map[string]string{"online": "", "isolated": "3-1", "cpu1/topology/thread_siblings_list": "0"} {
		m := fakehost.New(t)
		m.CPUs("", 1, 2)
		m.File("sys/devices/system/cpu/"+file, text)
		if _, err := m.Topology(v1alpha1.HardwareOverrides{}); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestLscpuAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"# The following is the parsable format, which can be fed to other\n# CPU,Core,Socket,Node,,L1d\n0,0,0,0,,0\n1,1,1,1,,1\n2,0,0,0,,0\n",
		"0,0,0\n1,1,1\n2,0,0",
		"0,0,0\n1,1,1\n2,0,0\n#3,1,1\n# 4,2,1\n",
		"\ufeff# CPU,Core,Socket,Node\r\n0,0,0,\r\n\r\n1,1,1,\r\n2,0,0,\r\n,,,\r\n",
		"# one CPU is off\n# Socket,CPU,Core\n0,0,0\n1,1,1\n0,2,0\n,3,\n",
		"# CPU, Core, Socket\n0, 0, 0\n 1, 1, 1 \n2, 0, 0\n",
		"\"CPU\",\"Core\",\"Socket\"\n\"0\",\"0\",\"0\"\n\"1\",\"1\",\"1\"\n\"2\",\"0\",\"0\"\n",
		"CPU NODE SOCKET CORE ONLINE MAXMHZ\n  0 0 0 0 yes 3900,0000\n  1 1 1 1 yes 3900,0000\n  2 0 0 0 yes 3900,0000\n  3 - 1 1 no -\n",
	} {
		topology, err := hardware.ReadLscpu(strings.NewReader(text))
		if got := summary(topology); err != nil || got != "0/0[0 2] 1/1[1]" {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
	for text, says := range map[string]string{
		"":                          "no online CPU",
		"Architecture: x86_64\n":    "line 1",
		"0,0,0\n1,1\n":              "line 2: it has no socket column",
		"0,0,0\n0,0,0\n":            "CPU 0 appears twice",
		"0,-1,0\n":                  "not a number",
		"# Core,Socket,Node\n0,0,0": "must include",
		"8192,0,0\n":                "limit",
		"# CPU,Node,Online\n0,0,Y":  "must include",
		strings.Repeat("#", hardware.MaxLscpuBytes+1): "limit of 4 MiB",
	} {
		if _, err := hardware.ReadLscpu(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.40q: %v, want %q", text, err, says)
		}
	}
}

func TestListsOfCPUs(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "3,1,1-2": "1-3", "1, 4 - 5\r\n": "1,4-5", "0-15:2/8": "0-1,8-9", "010": "10",
		"isolcpus=managed_irq,domain,2-7": "2-7",
	} {
		if got, err := hardware.ParseIsolcpus(text); err != nil || got.String() != want {
			t.Errorf("%q: %s, %v, want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"7-0", "1,,2", "-2", "1-", "1 2", "a", "domain", "2,domain", "0-8192", "0-99999999999999999999", "0-7:3/2", "0-7:1/0", "0-7:1", strings.Repeat("1,", 40000) + "1"} {
		if got, err := hardware.ParseIsolcpus(text); err == nil {
			t.Errorf("%.40q read as %s", text, got)
		}
	}
}
