package cores

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/hardware"
)

// noList is how CMK says that a list is empty.
const noList = "-1"

// poolFlags are CMK's pool flags, with its defaults, and ours beside them.
type poolFlags struct {
	spec v1alpha1.CoreLayoutSpec
	// unknownModes says which modes were taken as packed, as CMK takes them.
	unknownModes []error
}

func (p *poolFlags) addFlags(flags *pflag.FlagSet) {
	p.addPool(flags, v1alpha1.CorePoolExclusive, &p.spec.Exclusive, 4, "packed")
	p.addPool(flags, v1alpha1.CorePoolShared, &p.spec.Shared, 1, "packed")
	p.addPool(flags, v1alpha1.CorePoolStorage, &p.spec.Storage, 0, "spread over the NUMA nodes")
	flags.Func("excl-non-isolcpus", "`list` of cores, numbered as by lscpu -p, for a second exclusive pool that is not isolated; -1 for none", func(text string) error {
		if strings.TrimSpace(text) == noList {
			text = ""
		}
		cores, err := hardware.ParseList(text)
		p.spec.ExclusiveNonIsolcpus = cores.String()
		return err
	})
	flags.Func("core-classes", "`kind` of fast cores: SST-BF, SST-CP, None, or NodeLabels to follow each host's labels (default NodeLabels)", func(text string) error {
		for _, classes := range []v1alpha1.CoreClasses{v1alpha1.CoreClassesSSTBF, v1alpha1.CoreClassesSSTCP, v1alpha1.CoreClassesNone, v1alpha1.CoreClassesNodeLabels} {
			if strings.EqualFold(text, string(classes)) {
				p.spec.CoreClasses = classes
				return nil
			}
		}
		return errors.New("use SST-BF, SST-CP, None or NodeLabels")
	})
}

func (p *poolFlags) addPool(flags *pflag.FlagSet, name v1alpha1.CorePoolName, pool *v1alpha1.CorePoolSpec, cores int32, mode string) {
	pool.Cores = cores
	addNumber(flags, fmt.Sprintf("num-%s-cores", name), fmt.Sprintf("`number` of physical cores in the %s pool (default %d)", name, cores), func(n int32) { pool.Cores = n })
	addNumber(flags, fmt.Sprintf("%s-socket", name), fmt.Sprintf("keep the %s pool within the socket of this `number`", name), func(n int32) { pool.Socket = &n })
	addNumber(flags, fmt.Sprintf("%s-numa-node", name), fmt.Sprintf("keep the %s pool within the NUMA node of this `number`", name), func(n int32) { pool.NUMANode = &n })
	flags.Func(fmt.Sprintf("%s-mode", name), fmt.Sprintf("`order` in which the %s pool takes cores: packed or spread (default %s)", name, mode), func(text string) error {
		if pool.Mode = v1alpha1.CoreMode(text); pool.Mode != v1alpha1.CoresPacked && pool.Mode != v1alpha1.CoresSpread {
			pool.Mode = v1alpha1.CoresPacked
			p.unknownModes = append(p.unknownModes, fmt.Errorf("--%s-mode must be packed or spread, not %.40q", name, text))
		}
		return nil
	})
}

// addNumber declares a decimal flag. pflag's own would read 010 as eight.
func addNumber(flags *pflag.FlagSet, name, usage string, set func(int32)) {
	flags.Func(name, usage, func(text string) error {
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
		if err != nil || n < 0 || n > hardware.MaxCPUs {
			return fmt.Errorf("give a whole number from 0 to %d", hardware.MaxCPUs)
		}
		set(int32(n))
		return nil
	})
}

// check refuses what no host could take.
func (p *poolFlags) check() error {
	for _, pool := range []v1alpha1.CorePoolSpec{p.spec.Exclusive, p.spec.Shared, p.spec.Storage} {
		if pool.Socket != nil && pool.NUMANode != nil {
			return errors.New("keep a pool within a socket or within a NUMA node, not both")
		}
	}
	return nil
}

// addIgnored declares a flag of CMK's that has no job here, and says why whenever it is given.
func addIgnored(flags *pflag.FlagSet, warnf func(string, ...any), name, why string) {
	flags.Func(name, "", func(string) error {
		warnf("--%s is ignored: %s", name, why)
		return nil
	})
	flags.Lookup(name).Hidden = true
}
