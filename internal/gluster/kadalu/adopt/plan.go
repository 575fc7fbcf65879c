package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// Plan is what the API server knows of an adoption before it starts.
type Plan struct {
	Record kadalu.Record
	// Pool is the one that will be made.
	Pool     *v1alpha1.StoragePool
	Volumes  int
	Classes  []string
	Warnings []string
	// Pods names those that must stop, or none.
	Pods string
	// Others are Kadalu's other pools.
	Others []string
}

// Plan reads Kadalu's objects, and refuses what cannot be adopted.
func (a *Adoption) Plan(ctx context.Context) (plan Plan, err error) {
	if a.Pool != nil {
		return plan, reconcile.Refusef("Stowage has a pool %s already, and an adopted pool must keep its name", a.Name)
	}
	if plan, err = a.planPool(ctx); err != nil {
		return plan, err
	}
	if err := a.checkLabels(ctx, len(plan.Pool.Spec.Bricks)); err != nil {
		return plan, err
	}
	if plan.Pool.Spec.Bricks, err = a.locate(ctx, plan.Pool.Spec.Bricks); err != nil {
		return plan, err
	}
	if err := a.Live.Create(ctx, plan.Pool.DeepCopy(), client.DryRunAll); apierrors.IsInvalid(err) {
		return plan, reconcile.Refusef("Kadalu's pool has no equal here: %w", err)
	} else if err != nil {
		return plan, err
	}
	volumes, err := a.volumes(ctx)
	if err != nil {
		return plan, err
	}
	if _, err := records(volumes.kadalus, plan.Pool.Spec.SingleVolume); err != nil {
		return plan, err
	}
	plan.Volumes = len(volumes.kadalus)
	if plan.Pods, err = a.users(ctx, volumes.kadalus); err != nil {
		return plan, err
	}
	classes, err := a.kadalusClasses(ctx, &plan.Pool.Spec, len(plan.Others) == 0)
	for _, class := range classes {
		plan.Classes = append(plan.Classes, class.Name)
	}
	return plan, err
}

// planPool fills in what follows from Kadalu's record and its first server.
func (a *Adoption) planPool(ctx context.Context) (plan Plan, err error) {
	if plan.Record, err = a.Record(ctx); err != nil {
		return plan, err
	}
	plan.Pool = &v1alpha1.StoragePool{ObjectMeta: metav1.ObjectMeta{Name: a.Name}}
	if plan.Pool.Spec, plan.Warnings, err = plan.Record.Pool(); err != nil {
		return plan, reconcile.Refusef("pool %s cannot be adopted: %w", a.Name, err)
	}
	var server appsv1.StatefulSet
	if err := a.Live.Get(ctx, a.serverKey(0), &server); client.IgnoreNotFound(err) != nil {
		return plan, err
	}
	plan.Pool.Spec.Tolerations = server.Spec.Template.Spec.Tolerations
	others, err := Pools(ctx, a.Live, a.Namespace)
	plan.Others = slices.DeleteFunc(others, func(name string) bool { return name == a.Name })
	return plan, err
}

// checkLabels finds, while the pool still serves, a workload that the operator would be forbidden to stop.
func (a *Adoption) checkLabels(ctx context.Context, servers int) error {
	workloads := map[string]client.Object{"deployment/" + operatorName: &appsv1.Deployment{ObjectMeta: a.meta(operatorName)}}
	for i := range servers {
		name := a.serverKey(i).Name
		workloads["statefulset/"+name] = &appsv1.StatefulSet{ObjectMeta: a.meta(name)}
	}
	var unlabelled []string
	for name, workload := range workloads {
		if err := a.Live.Get(ctx, client.ObjectKeyFromObject(workload), workload); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && workload.GetLabels()[kadalu.PartOfLabel] != kadalu.PartOf {
			unlabelled = append(unlabelled, name)
		}
	}
	if slices.Sort(unlabelled); len(unlabelled) > 0 {
		return reconcile.Refusef("Stowage may stop only workloads that bear Kadalu's label; if these are Kadalu's, run `kubectl label --overwrite --namespace %s %s %s=%s`",
			a.Namespace, strings.Join(unlabelled, " "), kadalu.PartOfLabel, kadalu.PartOf)
	}
	return nil
}

// locate turns Kadalu's hostname labels into nodes, and its names of devices into identities.
func (a *Adoption) locate(ctx context.Context, bricks []v1alpha1.Brick) ([]v1alpha1.Brick, error) {
	var nodes corev1.NodeList
	if err := a.Live.List(ctx, &nodes); err != nil {
		return nil, err
	}
	for i, b := range bricks {
		if b.PVC != "" && a.Namespace != a.Admission.Namespace {
			return nil, reconcile.Refusef("brick %d is the claim %s/%s, and a pod can use only those of its own namespace; install Stowage with --stowage-namespace %[2]s",
				i, a.Namespace, b.PVC)
		} else if b.PVC != "" {
			continue
		}
		at := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool { return node.Labels[corev1.LabelHostname] == b.Node })
		if at < 0 {
			return nil, reconcile.Refusef("brick %d is on the host %s, and no node has that hostname label; every brick must be there", i, b.Node)
		}
		bricks[i].Node = nodes.Items[at].Name
	}
	return visit.Identify(ctx, a.Live, a.Admission.Namespace, bricks)
}

// Check looks at every brick, while Kadalu may go on serving it. It sets Bricks, and changes nothing.
func (a *Adoption) Check(ctx context.Context, plan Plan) (findings []brick.Finding, waiting string, err error) {
	next := plan.Pool.DeepCopy()
	places := slices.Clone(next.Spec.Bricks)
	for i := range places {
		// A claim may be attached to one node at a time.
		var server corev1.Pod
		if places[i].PVC != "" && a.Live.Get(ctx, a.serverPodKey(i), &server) == nil {
			places[i].Node = server.Spec.NodeName
		}
	}
	if findings, waiting, err = visit.Look(ctx, a.Visitor, a.Round+"-look", places); waiting != "" || err != nil {
		return nil, waiting, err
	}
	next.Status.Bricks = make([]v1alpha1.BrickStatus, len(places))
	for i, finding := range findings {
		next.Spec.Bricks[i].FileSystemUUID = finding.FileSystemUUID
	}
	var faults []string
	for _, m := range pool.Members(next) {
		fault := judge(plan, m.Index, findings[m.Index])
		if fault == nil {
			fault = a.Admission.Check(ctx, next, m)
			if _, unfit := errors.AsType[pool.Unfit](fault); fault != nil && !unfit {
				return nil, "", fault
			}
		}
		if fault != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", m, fault))
		}
	}
	if len(faults) > 0 {
		return findings, "", reconcile.Refusef("%s", strings.Join(faults, "\n"))
	}
	a.Bricks = next.Spec.Bricks
	return findings, "", checkNoneIsEmptied(plan, findings)
}

// secondLook ends the name of checkAgain's round.
const secondLook = "-again"

// checkAgain looks at the bricks once Kadalu's servers have stopped. Check may be days old, and a node may have lost its disk since.
func (a *Adoption) checkAgain(ctx context.Context) (string, error) {
	plan, err := a.planPool(ctx)
	if err != nil {
		return "", err
	}
	plan.Pool.Spec.Bricks = a.Bricks
	findings, waiting, err := visit.Look(ctx, a.Visitor, a.Round+secondLook, a.Bricks)
	if waiting != "" || err != nil {
		return waiting, err
	}
	fault := checkNoneIsEmptied(plan, findings)
	for i, found := range findings {
		err := judge(plan, i, found)
		if err == nil && found.FileSystemUUID != a.Bricks[i].FileSystemUUID {
			err = errors.New("its disk has been formatted since the first check")
		}
		if err != nil {
			fault = fmt.Errorf("brick %d (%s): %w", i, a.Bricks[i].Location(), err)
			break
		}
	}
	if fault != nil {
		return "", reconcile.Refusef("%w. No brick has been changed; `stowage pool adopt %s --revert` starts Kadalu again", fault, a.Name)
	}
	return "", nil
}

// judge says why some storage is not the brick that Kadalu's record says it is.
func judge(plan Plan, index int, found brick.Finding) error {
	switch {
	case found.Blank:
		return errors.New("it is empty; mount its disk")
	case found.Stamp != nil:
		return fmt.Errorf("it is %s of Stowage's pool %s; see `stowage pool import`", brick.Name(found.Stamp.Index), found.Stamp.Pool)
	case found.VolumeID != plan.Record.VolumeID:
		return fmt.Errorf("its volume id is %q, and Kadalu's record has %s; put the pool's own storage there", found.VolumeID, plan.Record.VolumeID)
	}
	size := plan.Pool.Spec.SetSize()
	var set []string
	for i := range size {
		set = append(set, volfile.ClientName(plan.Pool.Name, index-index%size+i))
	}
	for _, name := range found.Blames {
		if !slices.Contains(set, name) {
			return fmt.Errorf("it owes a heal to %q, which is no brick of its set, so the bricks' order or names have changed; let Kadalu finish its heals first", name)
		}
	}
	return nil
}

// checkNoneIsEmptied refuses a brick that lacks what another of its set has, unless the set knows. Kadalu gives its id to
// any empty directory. Only a mark on the root keeps such a brick from being the source of a heal: one on a file does not.
func checkNoneIsEmptied(plan Plan, findings []brick.Finding) error {
	if plan.Pool.Spec.Disperse != nil {
		return nil
	}
	size := plan.Pool.Spec.SetSize()
	for i, found := range findings {
		first := i - i%size
		set := findings[first:][:size]
		blames := func(witness brick.Finding, index int) bool {
			return slices.Contains(witness.RootBlames, volfile.ClientName(plan.Pool.Name, index))
		}
		if slices.ContainsFunc(set, func(witness brick.Finding) bool { return blames(witness, i) }) {
			continue
		}
		// A brick that has missed a deletion has more. It takes a third brick, which agrees with this one, to say so.
		third := slices.Delete(slices.Clone(set), i-first, i-first+1)
		for j, other := range set {
			stale := func(witness brick.Finding) bool { return witness.Names == found.Names && blames(witness, first+j) }
			if other.Names > found.Names && !slices.ContainsFunc(third, stale) {
				return reconcile.Refusef("brick %d (%s) lacks files that brick %d has, and its set does not hold it to be behind, so a heal could erase theirs; "+
					"if it has lost its disk, stop its server and mount that, or else let Kadalu finish its heals and try again",
					i, plan.Pool.Spec.Bricks[i].Location(), first+j)
			}
		}
	}
	return nil
}
