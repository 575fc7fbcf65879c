package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const (
	// settling is the pause between passes while the runtime moves containers.
	settling = 200 * time.Millisecond
	// relisting is how often the runtime is asked for its containers when nothing seems amiss.
	relisting = 10 * time.Minute
)

// keeper holds one node to its orders. One goroutine runs its passes.
type keeper struct {
	Options
	ledger *ledger
	kernel kernel
	store  store
	woken  chan struct{}

	sandboxes *sandboxes
	// unconfined is what went wrong when they were last confined.
	unconfined []v1alpha1.CoreProblem

	// wanted are the latest orders, inForce those that the ledger has, and saved those on the host's disk.
	wanted, inForce, saved orders
	// copied is true once this process has put its program where CMK's pods find it.
	copied bool
	// worked is when a pass last met no error.
	worked time.Time

	link, second *link
	// relist is when to synchronize even if nothing seems amiss.
	relist  time.Time
	devices map[v1alpha1.CorePoolName]*devices
}

// newKeeper starts from the orders that were last in force.
func newKeeper(options Options) *keeper {
	k := &keeper{
		Options: options, ledger: newLedger(), kernel: kernel{options.Root}, store: store{filepath.Join(options.PluginDir, storeDir)},
		woken: make(chan struct{}, 1), devices: map[v1alpha1.CorePoolName]*devices{},
	}
	k.sandboxes = newSandboxes(k.kernel)
	saved, err := k.store.load()
	if err != nil {
		slog.Warn("the saved layout cannot be read; waiting for the API server", "error", err)
	}
	if saved.Assignment != nil {
		k.wanted, k.inForce, k.saved, k.worked = saved, saved, saved, time.Now()
		k.ledger.rules, k.ledger.established = k.rulesFor(saved), true
	}
	return k
}

func (k *keeper) rulesFor(o orders) *rules {
	return newRules(o.Assignment, o.Topology, k.kernel.cpus("/"))
}

func (k *keeper) nriSocket() string { return k.kernel.onHost("run/nri/nri.sock") }

func (k *keeper) wake() {
	select {
	case k.woken <- struct{}{}:
	default:
	}
}

// pass brings the node one step nearer to its orders, and describes it. It returns nil while there are none.
func (k *keeper) pass(ctx context.Context) *v1alpha1.NodeCores {
	if k.wanted.Assignment == nil {
		return nil
	}
	step := k.enforce
	if k.wanted.Assignment.Release {
		step = k.release
	}
	state, message, err := step(ctx)
	if err == nil {
		k.worked = time.Now()
	} else if state, message = v1alpha1.CoresBlocked, err.Error(); time.Since(k.worked) < 10*k.Interval {
		state = v1alpha1.CoresPending // a kubelet or a runtime that is restarting needs no one's help
	}
	report := k.ledger.report()
	report.Observed, report.State, report.Message = Digest(k.wanted.Assignment), state, Clip(message)
	if k.link.up() {
		report.Runtime, report.Problems = k.link.runtimeName(), append(report.Problems, k.unconfined...)
	}
	return &report
}

func (k *keeper) enforce(ctx context.Context) (v1alpha1.CoreState, string, error) {
	if err := checkCPUManager(k.KubeletDir); err != nil {
		k.stop()
		return "", "", err
	}
	// A node that never had NRI is left untouched, so that its layout can be removed without it.
	if !k.store.used() {
		if _, err := os.Stat(k.nriSocket()); err != nil {
			return "", "", errNoNRI
		}
	}
	if k.inForce.Assignment != nil && !k.kernel.cpus("/").Equals(k.ledger.rules.all) {
		k.ledger.adopt(k.rulesFor(k.inForce)) // CPUs came or went; the same pools move no holder
	}
	var holders []string
	var unchanged error
	// Without the kubelet the rules in force still hold. They cannot change, since only it knows of every holder.
	allocated, unheard := askKubelet(ctx, k.KubeletDir, cmp.Or(k.inForce.Assignment, k.wanted.Assignment).CMK != nil)
	if unheard == nil {
		k.ledger.learn(allocated)
		holders, unchanged = k.change()
	}
	if k.inForce.Assignment == nil {
		return "", "", cmp.Or(unheard, unchanged)
	}
	if !k.link.up() && len(k.devices) > 0 {
		_ = k.offer(ctx, false) // connecting may take long, and the offer below reports any failure
	}
	unmoved, unlinked := k.place(ctx)
	unregistered := k.offer(ctx, unlinked == nil && unchanged == nil)
	switch err := cmp.Or(unlinked, unheard, unchanged, unregistered); {
	case err != nil:
		return "", "", err
	case len(holders) > 0:
		return v1alpha1.CoresHeld, "the change would move held cores, and waits until these pods end: " + few(holders), nil
	case len(unmoved) > 0:
		return v1alpha1.CoresPending, "the runtime has yet to move " + few(unmoved), nil
	}
	return v1alpha1.CoresInForce, "", nil
}

// checkCgroups refuses rules that name CPUs which no container here can have.
func checkCgroups(r *rules) error {
	if r.all.IsEmpty() {
		return errors.New("the node's cgroups have no cpuset controller; turn it on, or delegate it to the node")
	}
	if beyond := r.covered.Difference(r.all); !beyond.IsEmpty() {
		return fmt.Errorf("the layout has CPUs %s, and containers here can have only %s; bring those CPUs online, or correct the node's sysroot override", beyond, r.all)
	}
	return nil
}

// change puts the wanted orders in force, or names the holders that it waits for.
func (k *keeper) change() (holders []string, err error) {
	next := k.rulesFor(k.wanted)
	if err := checkCgroups(next); err != nil {
		return nil, err
	}
	program := ""
	if k.wanted.Assignment.CMK != nil && !k.copied {
		program = k.Program
	}
	if err := k.store.prepare(program); err != nil {
		return nil, fmt.Errorf("write to the node's disk: %w", err)
	}
	k.copied = k.copied || program != ""
	if !reflect.DeepEqual(k.wanted, k.inForce) {
		if holders = k.ledger.adopt(next); len(holders) == 0 {
			k.inForce = k.wanted
		}
	}
	if !reflect.DeepEqual(k.inForce, k.saved) {
		if err := k.store.save(k.inForce); err != nil {
			return holders, fmt.Errorf("write to the node's disk: %w", err)
		}
		k.saved = k.inForce
	}
	return holders, nil
}

// place has the runtime put every container where the rules want it, and names those that are not there yet.
func (k *keeper) place(ctx context.Context) (unmoved []string, err error) {
	socket := k.nriSocket()
	h := hooks{ledger: k.ledger, sandboxes: k.sandboxes, home: k.Namespace, files: k.store.dir, wake: k.wake}
	if !k.link.up() {
		k.link.close()
		if k.link, err = dial(ctx, socket, h, true); err != nil {
			return nil, err
		}
		// A container that is made while a plugin registers can miss both the list and the hooks.
		k.relist = time.Now().Add(k.Interval)
	}
	if k.audit() || time.Now().After(k.relist) {
		k.second.close()
		if k.second, err = dial(ctx, socket, h, false); err != nil {
			return nil, err
		}
		if time.Now().After(k.relist) {
			k.relist = time.Now().Add(relisting)
		}
		k.audit()
	} else if len(k.ledger.unmoved()) == 0 {
		k.second.close() // not sooner, or the answer might be cut off
	}
	k.unconfined = k.sandboxes.confineAll(k.ledger.forSandboxes())
	return k.ledger.unmoved(), nil
}

func (k *keeper) audit() (resync bool) {
	probes := k.ledger.probes()
	k.kernel.answer(probes, k.wanted.Overrides)
	return k.ledger.audit(probes, time.Now())
}

// offer keeps a device plugin registered for each exclusive pool in force.
func (k *keeper) offer(ctx context.Context, healthy bool) (err error) {
	wanted := k.rulesFor(k.wanted)
	for _, pool := range exclusivePools {
		offers, resource := k.ledger.offers(pool, wanted, healthy), pool.Resource(k.inForce.Assignment.CMK != nil)
		if d := k.devices[pool]; d != nil {
			if len(offers) > 0 && d.resource == resource && d.registered() {
				d.offer(offers)
				continue
			}
			d.withdraw()
			delete(k.devices, pool)
		}
		if len(offers) == 0 {
			continue
		}
		if d, failure := serveDevices(ctx, k.PluginDir, k.ledger, pool, resource, offers); failure != nil {
			err = failure
		} else {
			k.devices[pool] = d
		}
	}
	return err
}

// release gives every container all CPUs back, and then removes the keeper's files.
func (k *keeper) release(ctx context.Context) (v1alpha1.CoreState, string, error) {
	for pool, d := range k.devices {
		d.withdraw()
		delete(k.devices, pool)
	}
	// Cpusets that we never set are someone else's.
	if k.store.used() && checkCPUManager(k.KubeletDir) == nil {
		if k.inForce.Assignment == nil || !k.inForce.Assignment.Release {
			k.inForce = k.wanted
			k.ledger.adopt(k.rulesFor(k.wanted))
		}
		unmoved, err := k.place(ctx)
		if err != nil {
			return "", "", err
		}
		if len(unmoved) > 0 {
			return v1alpha1.CoresReleasing, "the runtime has yet to give all CPUs back to " + few(unmoved), nil
		}
	}
	k.stop()
	k.ledger, k.inForce, k.saved, k.copied = newLedger(), orders{}, orders{}, false
	return v1alpha1.CoresReleased, "", k.store.clear()
}

// stop leaves containers where they are. The kubelet admits no new holder while a plugin is away.
func (k *keeper) stop() {
	for pool, d := range k.devices {
		d.server.Stop()
		delete(k.devices, pool)
	}
	k.link.close()
	k.second.close()
}
