package pool

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/internal/cli/output"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu/adopt"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
	"github.com/stowage-dev/stowage/internal/kube"
)

type adoptOptions struct {
	operate
	namespace      string
	finish, revert bool
}

func newAdopt(env *cmdenv.Env) *cobra.Command {
	var o adoptOptions
	cmd := &cobra.Command{
		Use:   "adopt [NAME]",
		Short: "Take a pool over from Kadalu, without copying data",
		Long: `Take a pool over from Kadalu, without copying data.

It checks every brick, waits for you to stop the pods that use the pool, and
then serves the same bricks to the same claims. Until you run it with --finish,
--revert gives the pool back. NAME may be left out if there is one pool.`,
		Example: `  # Check the bricks, and see the plan and the downtime
  stowage pool adopt storage-pool-1 --dry-run

  # Take the pool over, try it, and then make that final
  stowage pool adopt storage-pool-1 --wait
  stowage pool adopt storage-pool-1 --finish

  # Or go back to Kadalu
  stowage pool adopt storage-pool-1 --revert --wait`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.finish && o.revert {
				return cmdenv.Usagef("give either --finish or --revert")
			}
			return o.dispatch(cmd.Context(), env, strings.Join(args, ""))
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	flags.StringVar(&o.namespace, "kadalu-namespace", "kadalu", "the namespace that Kadalu is installed in")
	flags.BoolVar(&o.finish, "finish", false, "remove what Kadalu has of the pool, after which there is no way back")
	flags.BoolVar(&o.revert, "revert", false, "give the pool back to Kadalu, with what was written meanwhile")
	return cmd
}

func (o *adoptOptions) dispatch(ctx context.Context, env *cmdenv.Env, name string) error {
	c, err := env.Client()
	if err != nil {
		return err
	}
	var all v1alpha1.PoolOperationList
	if err := c.List(ctx, &all); err != nil {
		return err
	}
	open := slices.DeleteFunc(all.Items, func(op v1alpha1.PoolOperation) bool {
		return op.Spec.Work.Adopt == nil || op.Finished() || name != "" && op.Spec.Pool != name
	})
	switch {
	case len(open) > 1:
		return cmdenv.Usagef("%d adoptions are under way; name the pool, or see `kubectl get pooloperations`", len(open))
	case len(open) == 0 && (o.finish || o.revert):
		return fmt.Errorf("%s is under way; see `kubectl get pooloperations`", output.Join(" of pool ", "no adoption", name))
	case len(open) == 0:
		return o.begin(ctx, env, c, name)
	case o.revert:
		return o.goBack(ctx, env, c, &open[0])
	case open[0].DeletionTimestamp != nil:
		return errGoingBack(&open[0])
	case o.finish:
		return o.confirm(ctx, env, c, &open[0])
	}
	fmt.Fprintf(env.Err, "operation %s is doing this already: no change\n", open[0].Name)
	return o.await(ctx, env, c, open[0].Name)
}

func (o *adoptOptions) begin(ctx context.Context, env *cmdenv.Env, c client.Client, name string) error {
	if name == "" {
		names, err := adopt.Pools(ctx, c, o.namespace)
		if err != nil {
			return err
		}
		if len(names) != 1 {
			return cmdenv.Usagef("name the pool to adopt; Kadalu's are [%s]", strings.Join(names, ", "))
		}
		name = names[0]
	}
	look, err := newLook(ctx, c)
	if err != nil {
		return err
	}
	a := &adopt.Adoption{Admission: look.admission, Live: c, Visitor: look.jobs, Name: name, Namespace: o.namespace, Round: look.round}
	record, err := a.Record(ctx)
	if err != nil {
		return err
	}
	plan, err := a.Plan(ctx)
	if err != nil {
		return err
	}
	var findings []brick.Finding
	if err := look.await(ctx, env, look.round+"-look", len(record.Bricks), func(ctx context.Context) (waiting string, err error) {
		findings, waiting, err = a.Check(ctx, plan)
		return waiting, err
	}); err != nil {
		return err
	}
	for i, found := range findings {
		o.facts = append(o.facts, operation.Fact{Label: "brick " + strconv.Itoa(i), Text: a.Bricks[i].Location() + " has the pool's volume id" + pendingHeals(found)})
	}
	work := v1alpha1.PoolWork{Adopt: &v1alpha1.AdoptPool{Namespace: o.namespace}}
	return o.run(ctx, env, v1alpha1.PoolOperationSpec{Pool: name, VolumeID: kadalu.AdoptedID(record.VolumeID), Work: work})
}

func (o *adoptOptions) confirm(ctx context.Context, env *cmdenv.Env, c client.Client, op *v1alpha1.PoolOperation) error {
	if !op.Spec.Confirmed && !op.AwaitsConfirmation() {
		line, _ := operationLine(op)
		return fmt.Errorf("pool %s is not Stowage's yet: %s", op.Spec.Pool, line)
	}
	plan := operation.Plan{Title: "Finish the adoption of pool " + op.Spec.Pool}
	plan.Add("deletes", "Kadalu's record of the pool, its KadaluStorage and its stopped servers, and no data")
	plan.Add("way back", "none, from then on")
	if err := o.print(env, plan); err != nil || o.DryRun {
		return err
	}
	if err := env.Confirm(ctx, o.yes || op.Spec.Confirmed, "Give up the way back to Kadalu?"); err != nil {
		return err
	}
	if _, err := kube.Update(ctx, c, op, func() error {
		if op.DeletionTimestamp != nil { // since the question was asked
			return errGoingBack(op)
		}
		op.Spec.Confirmed = true
		return nil
	}); err != nil {
		return err
	}
	return o.await(ctx, env, c, op.Name)
}

func (o *adoptOptions) goBack(ctx context.Context, env *cmdenv.Env, c client.Client, op *v1alpha1.PoolOperation) error {
	name := op.Spec.Pool
	if err := checkWayBack(op); err != nil {
		return err
	}
	pods, err := (&adopt.Adoption{Live: c, Name: name}).CheckRevert(ctx)
	if err != nil {
		return err
	}
	plan := operation.Plan{Title: fmt.Sprintf("Give pool %s back to Kadalu, with what was written meanwhile", name)}
	if pods != "" {
		plan.Add("pods", "it waits for you to stop %s", pods)
	}
	if err := o.print(env, plan); err != nil || o.DryRun {
		return err
	}
	if err := env.Confirm(ctx, o.yes || op.DeletionTimestamp != nil, "Go back to Kadalu?"); err != nil {
		return err
	}
	if err := withdraw(ctx, c, op); err != nil {
		return err
	}
	if !o.Wait {
		return o.await(ctx, env, c, op.Name)
	}
	return env.Await(ctx, o.Timeout, func(ctx context.Context) (string, bool, error) {
		var now v1alpha1.PoolOperation
		if err := c.Get(ctx, client.ObjectKeyFromObject(op), &now); apierrors.IsNotFound(err) {
			return fmt.Sprintf("pool %s is Kadalu's again", name), true, nil
		} else if err != nil {
			return "", false, err
		}
		line, condition := operationLine(&now)
		if condition == v1alpha1.ConditionStalled {
			return "", false, fmt.Errorf("%s\nGoing back goes on once that is mended", line)
		}
		return line, false, nil
	})
}

func errGoingBack(op *v1alpha1.PoolOperation) error {
	return fmt.Errorf("pool %s is going back to Kadalu; follow that with --revert --wait", op.Spec.Pool)
}

func checkWayBack(op *v1alpha1.PoolOperation) error {
	if op.Status.Step == operation.StepRemovingKadalu || op.Finished() {
		return fmt.Errorf("the adoption of pool %s has been confirmed, and there is no way back", op.Spec.Pool)
	}
	return nil
}

// withdraw deletes an adoption only while that gives the pool back. It may have been finished since the question was asked.
func withdraw(ctx context.Context, c client.Client, op *v1alpha1.PoolOperation) error {
	return client.IgnoreNotFound(kube.RetryOnConflict(func() error {
		if err := c.Get(ctx, client.ObjectKeyFromObject(op), op); err != nil {
			return err
		}
		if err := checkWayBack(op); err != nil {
			return err
		}
		return c.Delete(ctx, op, client.Preconditions{ResourceVersion: new(op.ResourceVersion)})
	}))
}
