package cores_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/test/clitest"
	"github.com/stowage-dev/stowage/test/fakehost"
	"github.com/stowage-dev/stowage/test/shared"
)

const lscpu = "../../../examples/lscpu.txt"

type pools = map[v1alpha1.CorePoolName]map[int32][][]int

// cmkCase is one run of CMK's init.
type cmkCase struct {
	ID    string
	Input struct {
		Lscpu, Isolcpus   string
		Exclusive, Shared int32
		ExclusiveMode     v1alpha1.CoreMode  `json:"exclusive_mode"`
		SharedMode        v1alpha1.CoreMode  `json:"shared_mode"`
		NonIsolcpus       string             `json:"excl_non_isolcpus"`
		Fast              []int32            `json:"sst_bf_cpus"`
		Preferences       map[string][]int32 `json:"epp"`
	}
	Result, Intended json.RawMessage
}

// byCommand is nil if the command refuses.
func (c cmkCase) byCommand(t *testing.T) pools {
	in := c.Input
	result := clitest.CLI{Stdin: in.Lscpu}.Run(t, "plan", "cores", "--lscpu", "-", "--isolcpus", in.Isolcpus, "-o", "json",
		"--num-exclusive-cores", fmt.Sprint(in.Exclusive), fmt.Sprint("--num-shared-cores=", in.Shared),
		"--exclusive-mode", string(in.ExclusiveMode), "--shared-mode", string(in.SharedMode), "--excl-non-isolcpus", in.NonIsolcpus)
	var plan struct{ Pools pools }
	if result.Code == 0 {
		must(t, json.Unmarshal([]byte(result.Stdout), &plan))
	} else if result.Stdout != "" || result.Stderr == "" {
		t.Errorf("%s: %+v", c.ID, result)
	}
	return plan.Pools
}

// byPlanner is for the cases with frequencies or tiers, which lscpu does not show.
func (c cmkCase) byPlanner(t *testing.T) pools {
	in := c.Input
	topology, err := hardware.ReadLscpu(strings.NewReader(in.Lscpu))
	must(t, err)
	isolated, err := hardware.ParseIsolcpus(in.Isolcpus)
	must(t, err)
	topology.Isolated = isolated.String()
	for i := range topology.Cores {
		core := &topology.Cores[i]
		if core.BaseFrequencyKHz = 2; slices.ContainsFunc(core.CPUs, func(cpu int32) bool { return !slices.Contains(in.Fast, cpu) }) {
			core.BaseFrequencyKHz = 1
		}
		for preference, cpus := range in.Preferences {
			if slices.Contains(cpus, core.CPUs[0]) {
				core.EnergyPreference = preference
			}
		}
	}
	assigned, _, err := layout.Assign(v1alpha1.CoreLayoutSpec{
		Exclusive: v1alpha1.CorePoolSpec{Cores: in.Exclusive, Mode: in.ExclusiveMode},
		Shared:    v1alpha1.CorePoolSpec{Cores: in.Shared, Mode: in.SharedMode}, ExclusiveNonIsolcpus: in.NonIsolcpus,
	}, map[string]string{layout.SSTBFLabel: fmt.Sprint(in.Fast != nil), layout.SSTCPLabel: fmt.Sprint(in.Preferences != nil)}, topology)
	if err != nil {
		return nil
	}
	got := pools{"exclusive": {}, "shared": {}}
	for _, pool := range assigned {
		got[pool.Name] = layout.Lists(pool)
	}
	return got
}

func TestAgreesWithCMK(t *testing.T) {
	text, err := os.ReadFile(shared.Path(t, "cmk-cases/cases.jsonl"))
	must(t, err)
	cases := 0
	for line := range strings.Lines(string(text)) {
		var (
			c    cmkCase
			want pools
		)
		must(t, json.Unmarshal([]byte(line), &c))
		if c.Intended != nil {
			c.Result = c.Intended
		}
		if string(c.Result) != `"error"` {
			must(t, json.Unmarshal(c.Result, &want))
		}
		plan := c.byCommand
		if c.Input.Fast != nil || c.Input.Preferences != nil {
			plan = c.byPlanner
		}
		if diff := cmp.Diff(want, plan(t)); diff != "" {
			t.Errorf("%s (-CMK +ours):\n%s", c.ID, diff)
		}
		cases++
	}
	if cases < 400 {
		t.Errorf("only %d cases", cases)
	}
}

func TestPlanForPeople(t *testing.T) {
	result := clitest.CLI{}.OK(t, strings.Fields("plan cores --lscpu "+lscpu+" --isolcpus 2-5,10-13 --num-exclusive-cores 2 --num-storage-cores 2"+
		" --excl-non-isolcpus=-1 --shared-mode vertical --socket-id 0 --namespace cmk")...)
	clitest.Golden(t, "plan.txt", result.Stdout+result.Stderr)
}

func TestASysrootGivesIsolationFrequenciesAndTiers(t *testing.T) {
	m := fakehost.New(t)
	m.CPUs("", 1, 4)
	m.File("sys/devices/system/cpu/isolated", "1-2,5-6\n")
	for cpu := range 8 {
		folder := fmt.Sprintf("sys/devices/system/cpu/cpu%d/cpufreq/", cpu)
		m.File(folder+"base_frequency", []string{"2100000", "2100000", "2700000", "2700000"}[cpu%4])
		m.File(folder+"energy_performance_preference", []string{"power", "balance_power", "power", "performance"}[cpu%4])
	}
	for flag, want := range map[string]string{
		"--core-classes=None":   `"exclusive":{"0":[[1,5]]}`,
		"--core-classes=sst-bf": `"exclusive":{"0":[[2,6]]}`,
		"--core-classes=SST-CP": `"exclusive":{"0":[[3,7]]}`,
		"--isolcpus=":           `"exclusive":{"0":[[0,4]]}`,
	} {
		contains(t, clitest.CLI{}.OK(t, "plan", "cores", "--sysroot", m.Root(), "--num-exclusive-cores=1", flag, "-o", "json").Stdout, want)
	}
}

func TestPlanRefusesBadInput(t *testing.T) {
	const given = "--lscpu " + lscpu
	for _, test := range []struct {
		args string
		code int
		says string
	}{
		{"", 2, "lscpu"},
		{given + " --sysroot /", 2, "sysroot"},
		{"--lscpu absent.txt", 1, "absent.txt: no such file"},
		{"--sysroot testdata", 1, "name the folder that holds sys"},
		{given + " --isolcpus 7-0", 2, "runs backwards"},
		{given + " --num-shared-cores -1", 2, "whole number"},
		{given + " --core-classes SST-BF", 2, "--sysroot"},
		{given + " --shared-socket 0 --shared-numa-node 0", 2, "not both"},
		{given + " --num-exclusive-cores 7", 1, "infra"},
		{given + " --excl-non-isolcpus 15", 1, "not CPUs"},
	} {
		clitest.CLI{}.Run(t, strings.Fields("plan cores "+test.args)...).Fails(t, test.code, test.says)
	}
}
