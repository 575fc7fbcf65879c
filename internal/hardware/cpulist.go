package hardware

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// The limits of a list of CPUs or cores. Past them it is refused.
const (
	// MaxCPUs is the most that Linux can be built for. CPUs are numbered below it.
	MaxCPUs = 8192
	// MaxListBytes holds every CPU, written out singly.
	MaxListBytes = 64 << 10
)

// ParseList reads numbers in the kernel's list format: 1,4-7, or 0-15:2/8 for the first two of every eight.
func ParseList(text string) (cpuset.CPUSet, error) {
	if len(text) > MaxListBytes {
		return cpuset.New(), fmt.Errorf("the list is longer than the limit of %d KiB; use ranges such as 4-7", MaxListBytes>>10)
	}
	if strings.TrimSpace(text) == "" {
		return cpuset.New(), nil
	}
	var (
		seen    [MaxCPUs]bool
		numbers []int
	)
	for item := range strings.SplitSeq(text, ",") {
		s, err := parseSpan(item)
		if err != nil {
			return cpuset.New(), fmt.Errorf("%.40q %w", strings.TrimSpace(item), err)
		}
		for n := s.first; n <= s.last; n++ {
			if !seen[n] && (n-s.first)%s.period < s.used {
				seen[n], numbers = true, append(numbers, n)
			}
		}
	}
	return cpuset.New(numbers...), nil
}

// CPUsIn is ParseList for a list that the kernel or Stowage wrote. What is not such a list has no CPUs.
func CPUsIn(list string) cpuset.CPUSet {
	cpus, _ := ParseList(list)
	return cpus
}

// span is one item of a list.
type span struct{ first, last, used, period int }

func parseSpan(item string) (span, error) {
	bounds, stride, strided := strings.Cut(item, ":")
	first, last, ranged := strings.Cut(bounds, "-")
	if !ranged {
		last = first
	}
	used, period := "1", "1"
	if strided {
		used, period, _ = strings.Cut(stride, "/")
	}
	var numbers [4]int
	for i, text := range []string{first, last, used, period} {
		n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if errors.Is(err, strconv.ErrSyntax) {
			return span{}, errors.New("is neither a number nor a range; write a list such as 1,4-7")
		}
		if n >= MaxCPUs {
			return span{}, fmt.Errorf("goes past the limit of %d", MaxCPUs-1)
		}
		numbers[i] = int(n)
	}
	s := span{numbers[0], numbers[1], numbers[2], numbers[3]}
	if s.first > s.last {
		return span{}, fmt.Errorf("runs backwards; write %d-%d", s.last, s.first)
	}
	if s.period == 0 || s.used > s.period {
		return span{}, errors.New("takes more than its group holds; write 0-15:2/8 for two of every eight")
	}
	return s, nil
}

// isolationFlags may come before the CPUs in the boot parameter.
var isolationFlags = []string{"domain", "nohz", "managed_irq"}

// ParseIsolcpus reads the boot parameter isolcpus, with or without its name.
func ParseIsolcpus(text string) (cpuset.CPUSet, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "isolcpus=")
	for {
		flag, rest, more := strings.Cut(text, ",")
		if !more || !slices.Contains(isolationFlags, strings.TrimSpace(flag)) {
			return ParseList(text)
		}
		text = rest
	}
}

// CPUs returns all threads of the cores.
func CPUs(cores ...v1alpha1.Core) cpuset.CPUSet {
	var cpus []int
	for _, core := range cores {
		for _, cpu := range core.CPUs {
			cpus = append(cpus, int(cpu))
		}
	}
	return cpuset.New(cpus...)
}

// NUMANodesOf returns the known NUMA nodes of some CPUs, in rising order.
func NUMANodesOf(topology v1alpha1.Topology, cpus cpuset.CPUSet) []int32 {
	var nodes []int32
	for _, core := range topology.Cores {
		if core.NUMANode != nil && slices.ContainsFunc(core.CPUs, func(cpu int32) bool { return cpus.Contains(int(cpu)) }) {
			nodes = append(nodes, *core.NUMANode)
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
