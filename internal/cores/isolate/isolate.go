// Package isolate runs a command on part of the CPUs that its container was given.
// It asks nothing of the cluster: the keeper has told the container all there is to know.
package isolate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cores/layout"
	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/suggest"
)

// AnySocket is the Socket of a Request that has no wish.
const AnySocket = -1

// The variables that isolate reads and sets, beside those of the keeper.
const (
	// AssignedVariable lists the command's CPUs, in the kernel's format.
	AssignedVariable = "STOWAGE_CPUS_ASSIGNED"
	// CountVariable says how many exclusive cores to take. Without it, they are all taken.
	CountVariable = "CMK_NUM_CORES"
)

// Request is one command, and where it should run.
type Request struct {
	Pool   v1alpha1.CorePoolName
	Socket int
	// NoAffinity only sets the variables, for a program that pins its own threads.
	NoAffinity bool
	// AsCMK keeps a command on a pool of many holders within one socket, and ignores Socket for infra.
	AsCMK bool
	// MaxWait is how long the container's CPUs may disagree with what it was told.
	MaxWait time.Duration
	// File is where the keeper publishes the node's pools.
	File    string
	Command []string
}

// grant is what a container was told.
type grant struct {
	pools v1alpha1.CoreAssignment
	pool  v1alpha1.CorePoolName
	// own are its CPUs in that pool.
	own cpuset.CPUSet
}

// readGrant prefers the file, which follows a change of layout, to the variables, which cannot.
func readGrant(file string) (grant, error) {
	g := grant{pool: v1alpha1.CorePoolName(os.Getenv(v1alpha1.CorePoolVariable))}
	var err error
	if g.own, err = hardware.ParseList(os.Getenv(v1alpha1.CPUsVariable)); err != nil {
		return g, fmt.Errorf("$%s: %w", v1alpha1.CPUsVariable, err)
	}
	if g.pool == "" || g.own.IsEmpty() {
		return g, fmt.Errorf("this container was given no pool of cores ($%s or $%s is not set); run it on a node with a CoreLayout, or restart it if the node's keeper was down",
			v1alpha1.CorePoolVariable, v1alpha1.CPUsVariable)
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		g.pools.Pools = []v1alpha1.CorePool{{Name: g.pool, Cores: []v1alpha1.PoolCore{{CPUs: g.own.String(), Socket: AnySocket}}}}
		return g, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &g.pools)
	}
	if err != nil {
		return g, fmt.Errorf("read the node's pools from %s: %w", file, err)
	}
	if !layout.Exclusive(g.pool) {
		g.own = g.cpus(g.pool)
	}
	return g, nil
}

func (g grant) cpus(pool v1alpha1.CorePoolName) cpuset.CPUSet {
	return layout.CPUs(g.pools.Cores(pool)...)
}

// reach is the most that the container should be able to run on. The keeper lets a pod of CMK's choose its pool itself.
func (g grant) reach() cpuset.CPUSet {
	if g.pools.CMK == nil {
		return g.own
	}
	return g.own.Union(g.cpus(v1alpha1.CorePoolShared), g.cpus(v1alpha1.CorePoolInfra))
}

// candidates are the container's cores that the request could run on.
func (g grant) candidates(r Request) ([]v1alpha1.PoolCore, error) {
	reach := g.reach()
	cores := slices.DeleteFunc(slices.Clone(g.pools.Cores(r.Pool)), func(c v1alpha1.PoolCore) bool { return !layout.CPUs(c).IsSubsetOf(reach) })
	if len(cores) == 0 {
		return nil, fmt.Errorf("this container has no core of the %s pool, as it runs on %s; %s", r.Pool, g.pool, g.howToGet(r.Pool))
	}
	bySocket := map[int][]v1alpha1.PoolCore{}
	for _, c := range cores {
		bySocket[int(c.Socket)] = append(bySocket[int(c.Socket)], c)
	}
	sockets := slices.Sorted(maps.Keys(bySocket))
	switch wish := r.Socket != AnySocket && (!r.AsCMK || r.Pool != v1alpha1.CorePoolInfra); {
	case wish && sockets[0] == AnySocket:
		return nil, fmt.Errorf("--socket-id needs %s, which only containers that ask for a pool get; leave it out", r.File)
	case wish && bySocket[r.Socket] == nil:
		return nil, fmt.Errorf("this container's cores of the %s pool are in sockets %v, not %d; to get cores of one socket, give the pool that socket in its CoreLayout", r.Pool, sockets, r.Socket)
	case wish:
		return bySocket[r.Socket], nil
	case r.AsCMK && !layout.Exclusive(r.Pool):
		return bySocket[sockets[rand.N(len(sockets))]], nil //nolint:gosec // spreads load, and guards nothing
	}
	return cores, nil
}

func (g grant) howToGet(pool v1alpha1.CorePoolName) string {
	switch {
	case layout.Exclusive(pool):
		return "request the resource " + pool.Resource(g.pools.CMK != nil)
	case pool == v1alpha1.CorePoolShared:
		return "check that the layout has shared cores, and annotate the pod with " + v1alpha1.CorePoolAnnotation + ": shared"
	case pool == v1alpha1.CorePoolInfra:
		return "run the command in a container that asks for no pool"
	}
	return "that pool is for OSDs and bricks"
}

// Check refuses a request that no container could meet.
func (r Request) Check() error {
	names := make([]string, len(layout.Names))
	for i, name := range layout.Names {
		names[i] = string(name)
	}
	switch {
	case r.Pool == "":
		return fmt.Errorf("give --pool, with one of %s", strings.Join(names, ", "))
	case !slices.Contains(layout.Names, r.Pool):
		return fmt.Errorf("--pool must be one of %s, not %q%s", strings.Join(names, ", "), r.Pool, suggest.Hint(string(r.Pool), names))
	case r.Socket < AnySocket:
		return errors.New("--socket-id must be a socket's number, or -1 for any")
	case len(r.Command) == 0:
		return errors.New("give a command to run")
	}
	return nil
}

// wantedCores is the number of exclusive cores to take, out of those at hand.
func wantedCores(atHand int) (int, error) {
	text := os.Getenv(CountVariable)
	if text == "" {
		return atHand, nil
	}
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || count < 1 {
		return 0, fmt.Errorf("$%s must be a number of cores from 1 up, not %.40q", CountVariable, text)
	}
	return count, nil
}

// variables tell the command where it runs, in our form and in CMK's.
func (g grant) variables(assigned []v1alpha1.PoolCore) map[string]string {
	cpus, mask := layout.CPUs(assigned...), new(big.Int)
	for _, cpu := range cpus.List() {
		mask.SetBit(mask, cpu, 1)
	}
	variables := map[string]string{
		AssignedVariable:         cpus.String(),
		"CMK_CPUS_ASSIGNED":      coreByCore(assigned),
		"CMK_CPUS_ASSIGNED_MASK": fmt.Sprintf("%X", mask),
	}
	for name, pool := range map[string]v1alpha1.CorePoolName{"CMK_CPUS_SHARED": v1alpha1.CorePoolShared, "CMK_CPUS_INFRA": v1alpha1.CorePoolInfra} {
		if cores := g.pools.Cores(pool); len(cores) > 0 {
			variables[name] = coreByCore(cores)
		}
	}
	return variables
}

// coreByCore lists CPUs without ranges, which CMK's users split at commas.
func coreByCore(cores []v1alpha1.PoolCore) string {
	var cpus []string
	for _, c := range cores {
		for _, cpu := range layout.CPUs(c).List() {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	return strings.Join(cpus, ",")
}
