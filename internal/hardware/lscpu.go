package hardware

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// MaxLscpuBytes bounds the output of lscpu, which is far smaller for MaxCPUs.
const MaxLscpuBytes = 4 << 20

const wantLscpu = "give the output of `lscpu -p`"

// ReadLscpu reads the output of `lscpu -p` or `lscpu -e`, with any columns that include CPU, CORE and SOCKET.
// Cores and sockets keep its numbers and its order.
func ReadLscpu(r io.Reader) (v1alpha1.Topology, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, textunicode.BOMOverride(transform.Nop)), MaxLscpuBytes+1))
	if err != nil {
		return v1alpha1.Topology{}, err
	}
	if len(data) > MaxLscpuBytes {
		return v1alpha1.Topology{}, fmt.Errorf("larger than the limit of %d MiB; %s", MaxLscpuBytes>>20, wantLscpu)
	}
	table := lscpuTable{columns: []string{"cpu", "core", "socket", "node"}, coreAt: map[[2]int32]int{}}
	number := 0
	for line := range strings.Lines(string(data)) {
		number++
		if err := table.add(strings.TrimSpace(line)); err != nil {
			return v1alpha1.Topology{}, fmt.Errorf("line %d: %w; %s", number, err, wantLscpu)
		}
	}
	if len(table.cores) == 0 {
		return v1alpha1.Topology{}, errors.New("it lists no online CPU; " + wantLscpu)
	}
	return table.topology(), nil
}

type lscpuTable struct {
	columns []string
	cores   []v1alpha1.Core
	// coreAt finds a core by its socket and id.
	coreAt map[[2]int32]int
	seen   [MaxCPUs]bool
}

// cellsOf splits a line of -p at its commas, and one of -e, where a frequency may hold a comma, at its blanks.
func cellsOf(line string) []string {
	if first, _, found := strings.Cut(line, ","); !found || strings.ContainsFunc(strings.TrimSpace(first), unicode.IsSpace) {
		return strings.Fields(line)
	}
	cells := strings.Split(line, ",")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func (t *lscpuTable) add(line string) error {
	text, comment := strings.CutPrefix(strings.ReplaceAll(strings.ToLower(line), `"`, ""), "#")
	cells := cellsOf(text)
	// A remark may speak of CPUs too, but a commented header has commas and no blanks.
	cpu, core, socket := slices.Contains(cells, "cpu"), slices.Contains(cells, "core"), slices.Contains(cells, "socket")
	header := (cpu || core || socket) && (!comment || len(cells) > 1 && len(strings.Fields(strings.ReplaceAll(text, ", ", ","))) == 1)
	switch {
	case header && (!cpu || !core || !socket):
		return errors.New("the columns must include CPU, Core and Socket")
	case header:
		t.columns = cells
	case !comment && strings.Join(cells, "") != "":
		return t.addCPU(cells)
	}
	return nil
}

func (t *lscpuTable) addCPU(cells []string) error {
	cpu, cpuErr := t.cell(cells, "cpu")
	id, coreErr := t.cell(cells, "core")
	socket, socketErr := t.cell(cells, "socket")
	node, nodeErr := t.cell(cells, "node")
	switch err := cmp.Or(cpuErr, coreErr, socketErr, nodeErr); {
	case err != nil:
		return err
	case cpu == nil || *cpu >= MaxCPUs:
		return fmt.Errorf("the CPU must be a number below the limit of %d", MaxCPUs)
	case t.seen[*cpu]:
		return fmt.Errorf("CPU %d appears twice", *cpu)
	}
	t.seen[*cpu] = true
	if at := slices.Index(t.columns, "online"); id == nil || at >= 0 && at < len(cells) && strings.HasPrefix(cells[at], "n") {
		return nil // offline, as --all lists it
	}
	// Firmware that describes no sockets leaves that column empty.
	key := [2]int32{*cmp.Or(socket, new(int32)), *id}
	at, known := t.coreAt[key]
	if !known {
		at = len(t.cores)
		t.coreAt[key], t.cores = at, append(t.cores, v1alpha1.Core{ID: *id, Socket: key[0], NUMANode: node})
	}
	t.cores[at].CPUs = append(t.cores[at].CPUs, *cpu)
	return nil
}

// cell is nil where lscpu had no value.
func (t *lscpuTable) cell(cells []string, column string) (*int32, error) {
	at := slices.Index(t.columns, column)
	switch {
	case at < 0 || at >= len(cells) && column == "node":
		return nil, nil
	case at >= len(cells):
		return nil, fmt.Errorf("it has no %s column", column)
	case cells[at] == "" || cells[at] == "-":
		return nil, nil
	}
	n, err := strconv.ParseUint(cells[at], 10, 31)
	if err != nil {
		return nil, fmt.Errorf("the %s %.40q is not a number", column, cells[at])
	}
	return new(int32(n)), nil
}

func (t *lscpuTable) topology() v1alpha1.Topology {
	topology := v1alpha1.Topology{Cores: t.cores}
	for _, core := range t.cores {
		slices.Sort(core.CPUs)
	}
	for _, id := range NUMANodesOf(topology, CPUs(t.cores...)) {
		topology.NUMANodes = append(topology.NUMANodes, v1alpha1.NUMANode{ID: id})
	}
	return topology
}
