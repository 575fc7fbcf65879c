package cores

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/manifest"
)

// corePlan is the output for programs: by pool and socket, lists of CPUs.
type corePlan struct {
	Pools map[v1alpha1.CorePoolName]map[int32][][]int `json:"pools"`
}

type planOptions struct {
	poolFlags
	lscpu, sysroot, host string
	// isolated is nil unless the flag was given.
	isolated *cpuset.CPUSet
	format   output.Format
}

// NewPlan returns `plan cores`.
func NewPlan(env *cmdenv.Env) *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "cores (--lscpu FILE | --sysroot DIR | --host HOST)",
		Short: "Show how one machine's cores would divide into pools",
		Example: `  # A machine that you have only the output of lscpu -p for
  stowage plan cores --lscpu examples/lscpu.txt --isolcpus 2-5,10-13 --num-exclusive-cores 3

  # This machine
  stowage plan cores --sysroot / --num-exclusive-cores 1 --num-shared-cores 0 -o json

  # A host of the cluster
  stowage plan cores --host node1 --exclusive-mode spread --num-storage-cores 4`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context(), env) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.lscpu, "lscpu", "", "`file` with the output of lscpu -p, or - for standard input")
	flags.StringVar(&o.sysroot, "sysroot", "", "`folder` that holds a machine's sys, such as /")
	flags.StringVar(&o.host, "host", "", "a host of the live cluster")
	flags.Func("isolcpus", "`list` of isolated CPUs, as in the boot parameter (default: what the machine says)", func(text string) error {
		cpus, err := hardware.ParseIsolcpus(text)
		o.isolated = &cpus
		return err
	})
	o.addFlags(flags)
	addIgnored(flags, env.Warnf, "socket-id", "CMK ignores it too; --exclusive-socket and --shared-socket keep a pool within a socket")
	o.format.AddFlags(flags)
	cmd.MarkFlagsOneRequired("lscpu", "sysroot", "host")
	cmd.MarkFlagsMutuallyExclusive("lscpu", "sysroot", "host")
	return cmd
}

func (o *planOptions) run(ctx context.Context, env *cmdenv.Env) error {
	if err := o.check(); err != nil {
		return cmdenv.Usagef("%w", err)
	}
	machine, err := o.read(ctx, env)
	if err != nil {
		return err
	}
	topology := machine.topology()
	if o.isolated != nil {
		topology.Isolated = o.isolated.Intersection(hardware.CPUs(topology.Cores...)).String()
	}
	for _, mode := range o.unknownModes {
		env.Warnf("%v; it counts as packed, as in CMK", mode)
	}
	pools, warnings, err := layout.Assign(o.spec, machine.labels, topology)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		env.Warnf("%s", warning.Message)
	}
	if !o.format.Structured() {
		return picture{topology: topology, pools: pools, disks: machine.Status.Disks}.draw(env.Out)
	}
	// CMK's three pools are there even when empty.
	plan := corePlan{map[v1alpha1.CorePoolName]map[int32][][]int{v1alpha1.CorePoolExclusive: {}, v1alpha1.CorePoolShared: {}}}
	for _, pool := range pools {
		plan.Pools[pool.Name] = layout.Lists(pool)
	}
	return o.format.Encode(env.Out, plan)
}

func (o *planOptions) read(ctx context.Context, env *cmdenv.Env) (*host, error) {
	var (
		topology v1alpha1.Topology
		err      error
	)
	switch {
	case o.host != "":
		live, err := readCluster(ctx, env)
		if err != nil {
			return nil, err
		}
		return live.find(o.host)
	case o.sysroot != "":
		topology, err = hardware.ReadTopology(os.DirFS(o.sysroot))
	case o.lscpu == "":
		return nil, cmdenv.Usagef("--lscpu, --sysroot or --host needs a value")
	case strings.HasPrefix(string(o.spec.CoreClasses), "SST"):
		return nil, cmdenv.Usagef("lscpu does not show the frequencies and tiers of %s; give --sysroot or --host", o.spec.CoreClasses)
	default:
		topology, err = readLscpu(env.In, o.lscpu)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.sysroot+o.lscpu, err)
	}
	machine := &host{}
	machine.Status.Topology = &topology
	return machine, nil
}

func readLscpu(stdin io.Reader, path string) (v1alpha1.Topology, error) {
	if path == manifest.Stdin {
		return hardware.ReadLscpu(stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return v1alpha1.Topology{}, errors.Unwrap(err) // the caller names the file
	}
	defer file.Close()
	return hardware.ReadLscpu(file)
}
