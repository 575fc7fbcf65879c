package adopt

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/internal/gluster/visit"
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
