package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/reconcile"
	"github.com/stowage-dev/stowage/internal/settings"
	"github.com/stowage-dev/stowage/internal/size"
)

// operate holds the flags of every command that makes a PoolOperation.
type operate struct {
	cmdenv.Change
	format output.Format
	yes    bool
	// facts and warnings are what the command has found out itself, for the plan.
	facts    []operation.Fact
	warnings []string
}

func (o *operate) addFlags(flags *pflag.FlagSet) {
	o.AddFlags(flags)
	o.format.AddFlags(flags)
	cmdenv.AddYes(flags, &o.yes)
}

// start is run for work on a pool that exists.
func (o *operate) start(ctx context.Context, env *cmdenv.Env, p *v1alpha1.StoragePool, work v1alpha1.PoolWork) error {
	switch {
	case p.Spec.External != nil:
		return fmt.Errorf("pool %s is External; its glusterd looks after its bricks", p.Name)
	case p.Status.VolumeID == "":
		return fmt.Errorf("the operator has not seen pool %s yet; see `stowage pool describe %[1]s`", p.Name)
	}
	return o.run(ctx, env, v1alpha1.PoolOperationSpec{Pool: p.Name, VolumeID: p.Status.VolumeID, Work: work})
}

// run shows the plan, asks, and hands the work to the cluster. Work that is under way already is only followed.
func (o *operate) run(ctx context.Context, env *cmdenv.Env, spec v1alpha1.PoolOperationSpec) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	open, err := openOperations(ctx, c, spec.Pool)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(open, func(op v1alpha1.PoolOperation) bool { return equality.Semantic.DeepEqual(op.Spec, spec) }); at >= 0 {
		fmt.Fprintf(env.Err, "operation %s is doing this already: no change\n", open[at].Name)
		return o.await(ctx, env, c, open[at].Name)
	}
	op, plan, err := preview(ctx, c, spec)
	if err != nil {
		return err
	}
	plan.Facts, plan.Warnings = append(o.facts, plan.Facts...), append(o.warnings, plan.Warnings...)
	for _, other := range open {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("operation %s is not done, and a pool has one at work at a time", other.Name))
	}
	if err := o.print(env, plan); err != nil || o.DryRun {
		return err
	}
	if err := env.Confirm(ctx, o.yes || plan.Question == "", output.Line(plan.Question)); err != nil {
		return err
	}
	if err := c.Create(ctx, op); err != nil {
		return explain(spec.Pool, err)
	}
	return o.await(ctx, env, c, op.Name)
}

// openOperations lists a pool's operations that have work left.
func openOperations(ctx context.Context, c client.Reader, pool string) ([]v1alpha1.PoolOperation, error) {
	var all v1alpha1.PoolOperationList
	err := c.List(ctx, &all)
	return slices.DeleteFunc(all.Items, func(op v1alpha1.PoolOperation) bool {
		return op.Spec.Pool != pool || op.Finished() || op.DeletionTimestamp != nil
	}), err
}

// preview has the API server check an operation, and then plans it as the operator will.
func preview(ctx context.Context, c client.Client, spec v1alpha1.PoolOperationSpec) (*v1alpha1.PoolOperation, operation.Plan, error) {
	installed, err := settings.Find(ctx, c)
	if err != nil {
		return nil, operation.Plan{}, err
	}
	kind, err := operation.KindOf(spec.Work)
	if err != nil {
		return nil, operation.Plan{}, err
	}
	op := &v1alpha1.PoolOperation{ObjectMeta: metav1.ObjectMeta{GenerateName: spec.Pool + "-" + kind.Name + "-"}, Spec: spec}
	if err := c.Create(ctx, op.DeepCopy(), client.DryRunAll); err != nil {
		return nil, operation.Plan{}, explain(spec.Pool, err)
	}
	plan, err := operation.Cluster{Live: c, Settings: installed, Others: rook.DiskUsers{Live: c}, Now: time.Now}.Preview(ctx, op)
	return op, plan, err
}

func (o *operate) print(env *cmdenv.Env, plan operation.Plan) error {
	defer func() {
		for _, warning := range plan.Warnings {
			env.Warnf("%s", warning)
		}
	}()
	if o.format.Structured() {
		return o.format.Encode(env.Out, plan)
	}
	fmt.Fprintln(env.Out, output.Line(plan.Title))
	for _, fact := range plan.Facts {
		fmt.Fprintf(env.Out, "  %-9s %s\n", fact.Label, output.Line(fact.Text))
	}
	return nil
}

// await shows an operation's progress until it is done or stalls, if the user asked to wait.
func (o *operate) await(ctx context.Context, env *cmdenv.Env, c client.Reader, name string) error {
	if !o.Wait || o.DryRun {
		fmt.Fprintf(env.Err, "The work goes on in the cluster. Follow it with `kubectl get pooloperation %s --watch`.\n", name)
		return nil
	}
	var op v1alpha1.PoolOperation
	err := env.Await(ctx, o.Timeout, func(ctx context.Context) (string, bool, error) {
		op = v1alpha1.PoolOperation{}
		if err := c.Get(ctx, client.ObjectKey{Name: name}, &op); err != nil {
			return "", false, err
		}
		line, condition := operationLine(&op)
		if condition == v1alpha1.ConditionStalled && op.AwaitsConfirmation() {
			return line, true, nil
		} else if condition == v1alpha1.ConditionStalled {
			return "", false, errors.New(line + "\nThe operation goes on once that is mended; `kubectl delete pooloperation " + name + "` stops it.")
		}
		return line, condition == v1alpha1.ConditionReady, nil
	})
	for _, note := range op.Status.Notes {
		env.Warnf("%s", note)
	}
	return err
}

// operationLine is an operation's message, with a bar if its step can be counted.
func operationLine(op *v1alpha1.PoolOperation) (line, condition string) {
	said, current := reconcile.Read(op.Status.Conditions, op.Generation)
	if !current && !op.Finished() {
		return reconcile.Unseen, v1alpha1.ConditionReconciling
	}
	count := op.Status.Progress
	if count == nil || count.Total == 0 || said.Condition != v1alpha1.ConditionReconciling {
		return said.Message, said.Condition
	}
	amount := fmt.Sprintf("%d of %d %s", count.Done, count.Total, count.Unit)
	if count.Unit == "bytes" {
		amount = size.Format(count.Done) + " of " + size.Format(count.Total)
	}
	return fmt.Sprintf("%s %s: %s", output.Bar(count.Done, count.Total), amount, said.Message), said.Condition
}
