package osd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/osd"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
)

const defaultMaxParallel = 3

// Options are the flags of every command that removes OSDs.
type Options struct {
	cmdenv.Change
	flags  *pflag.FlagSet
	format output.Format

	replace, zap, force, yes bool
	with, withDB             string
	maxParallel              int32
}

// AddFlags declares them.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.flags = flags
	o.Change.AddFlags(flags)
	o.format.AddFlags(flags)
	cmdenv.AddYes(flags, &o.yes)
	flags.BoolVar(&o.zap, "zap", false, "wipe the disks, or delete the claims, once the OSD is destroyed")
	flags.BoolVar(&o.force, "force", false, "skip the drain, and go on with fewer copies; every PG must keep min_size of them")
	flags.Int32Var(&o.maxParallel, "max-parallel", defaultMaxParallel, "how many OSDs of one failure domain may drain at once")
}

// Run plans the removals, asks, and hands them to the cluster. If one is refused, none starts.
func (o *Options) Run(ctx context.Context, env *cmdenv.Env, ids []int32) error {
	if o.maxParallel < 1 {
		return cmdenv.Usagef("--max-parallel must be at least 1")
	}
	ceph, err := env.Ceph(ctx)
	if err != nil {
		return err
	}
	snapshot, err := osd.Observe(ctx, ceph.Tasks.Live, ceph.Client, ceph.Cluster, ids...)
	if err != nil {
		return err
	}
	hosts, err := o.hostNames(ctx, env)
	if err != nil {
		return err
	}
	plans, news, err := o.plan(env, snapshot, ids, hosts)
	if err != nil {
		return err
	}
	if err := printPlans(env, o.format, plans); err != nil {
		return err
	}
	if err := refusals(plans); err != nil || o.DryRun || len(plans) == 0 {
		return err
	}
	if err := env.Confirm(ctx, o.yes || !news, question(plans)); err != nil {
		return err
	}
	var names []string
	for _, plan := range plans {
		name, err := osd.Submit(ctx, ceph.Tasks, plan.Spec)
		if err != nil {
			return fmt.Errorf("ask for the removal of osd.%d: %w", plan.Spec.OSDID, err)
		}
		names = append(names, name)
	}
	if o.Wait {
		return follow(ctx, env, o.Timeout, names)
	}
	fmt.Fprintln(env.Err, "The work goes on in the cluster. Follow it with `stowage osd rm status --watch`.")
	return nil
}

// hostNames is needed only to tell HOST:DEVICE from a disk's id, which has colons too.
func (o *Options) hostNames(ctx context.Context, env *cmdenv.Env) (names []string, err error) {
	if !strings.Contains(o.with+o.withDB, ":") {
		return nil, nil
	}
	hosts, err := env.Hosts(ctx)
	for _, host := range hosts {
		names = append(names, host.Hostname)
	}
	return names, err
}

// plan gives a plan for each id that has work left, and tells whether any asks for something new.
func (o *Options) plan(env *cmdenv.Env, snapshot *osd.Snapshot, ids []int32, hosts []string) (plans []osd.Plan, news bool, err error) {
	var unchecked []v1alpha1.OSDRemovalSpec
	for _, id := range ids {
		open := osd.Open(snapshot.Removals, id)
		uuid, exists := snapshot.UUID(id)
		if open == nil && !exists && !o.replace && slices.ContainsFunc(snapshot.Removals, func(r *v1alpha1.OSDRemoval) bool {
			return r.Spec.OSDID == id && r.Status.Step == v1alpha1.StepDone
		}) {
			fmt.Fprintf(env.Err, "osd.%d is removed already: no change\n", id)
			continue
		}
		spec := v1alpha1.OSDRemovalSpec{ClusterNamespace: snapshot.Cluster.GetNamespace(), OSDID: id, OSDUUID: uuid, MaxParallel: defaultMaxParallel}
		if open != nil {
			spec, err = open.Spec, o.canJoin(open)
		} else {
			err = o.checkRepeat(env, snapshot, id)
		}
		if err != nil {
			return nil, false, err
		}
		o.applyTo(&spec)
		if err := snapshot.ResolveDisks(&spec, hosts); err != nil {
			return nil, false, err
		}
		news = news || open == nil || spec != open.Spec
		if open != nil && open.Status.DestroyedAt != nil {
			plans = append(plans, osd.Amend(snapshot, open, spec))
		} else {
			unchecked = append(unchecked, spec)
		}
	}
	return append(plans, osd.Preflight(snapshot, unchecked...)...), news, nil
}

// checkRepeat lets only a person who is asked go on to an OSD whose id was dealt with a moment ago.
func (o *Options) checkRepeat(env *cmdenv.Env, snapshot *osd.Snapshot, id int32) error {
	earlier := snapshot.Repeated(id, action(o.replace), time.Now())
	if earlier == nil {
		return nil
	}
	text := fmt.Sprintf("this was done to osd.%d %s ago, and the id now belongs to a new OSD that is up", id, output.Age(earlier.Status.StepSince.Time, time.Now()))
	if o.yes && !o.DryRun {
		return fmt.Errorf("%s; if you mean that one, leave out --yes, or first run `kubectl delete osdremoval %s`", text, earlier.Name)
	}
	env.Warnf("%s", text)
	return nil
}

func (o *Options) canJoin(open *v1alpha1.OSDRemoval) error {
	id := open.Spec.OSDID
	switch {
	case open.Spec.Stop && open.Status.DestroyedAt == nil, open.DeletionTimestamp != nil:
		return fmt.Errorf("the last removal of osd.%d is being undone; wait until `stowage osd rm status` no longer lists it", id)
	case o.replace && open.Spec.Action == v1alpha1.ActionRemove:
		return fmt.Errorf("osd.%d is being removed, and that cannot become a replacement; `stowage osd rm stop %[1]d` undoes it until it is destroyed", id)
	case !o.replace && open.Status.Replacement != nil && open.Status.Replacement.UUID != "":
		return fmt.Errorf("osd.%d is on its new disk already; let the replacement end, then remove it", id)
	}
	return nil
}

// applyTo changes only what a flag names, so that running the command again keeps the rest.
func (o *Options) applyTo(spec *v1alpha1.OSDRemovalSpec) {
	spec.Action = action(o.replace)
	for name, set := range map[string]func(){
		"zap":          func() { spec.Zap = o.zap },
		"force":        func() { spec.Force = o.force },
		"with":         func() { spec.With = o.with },
		"with-db":      func() { spec.WithDB = o.withDB },
		"max-parallel": func() { spec.MaxParallel = o.maxParallel },
	} {
		if o.flags.Changed(name) {
			set()
		}
	}
	if !o.replace {
		spec.With, spec.WithDB = "", ""
	}
}

func refusals(plans []osd.Plan) error {
	var all []error
	for _, plan := range plans {
		if plan.Refusal != nil {
			all = append(all, errors.New(plan.Refusal.Message))
		}
	}
	return errors.Join(all...)
}
