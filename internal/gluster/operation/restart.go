package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/pool"
	"github.com/stowage-dev/stowage/internal/reconcile"
)

// restart replaces a pool's pods.
type restart struct{ all bool }

func restartPool(work *v1alpha1.RestartPool) Kind {
	r := restart{work.All}
	return Kind{
		Name: "restart", Plan: r.plan,
		Steps: []Step{{"RestartingBricks", r.bricks}, {"ReplacingMounts", r.mounts}},
		Done:  func(p *Pass) string { return fmt.Sprintf("the bricks of pool %s are up to date", p.Pool.Name) },
	}
}

// due tells whether a pod is yet to be replaced. Both times are the API server's.
func (r restart) due(p *Pass, pod *corev1.Pod, outdated bool) bool {
	asked := p.Op.CreationTimestamp
	return pod != nil && pod.DeletionTimestamp == nil && (outdated || r.all && (asked.IsZero() || !pod.CreationTimestamp.After(asked.Time)))
}

func (r restart) plan(ctx context.Context, p *Pass) (Plan, error) {
	plan := Plan{Title: fmt.Sprintf("Restart pool %s with the image %s", p.Pool.Name, p.Settings.Image)}
	pods, err := p.pods(ctx, pool.BrickLabels())
	if err != nil {
		return plan, err
	}
	var due, needed []pool.Member
	for _, m := range pool.Members(p.Pool) {
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == m.PodName() })
		if at < 0 || !r.due(p, &pods[at], pool.Outdated(p.Pool, p.Settings, m, &pods[at])) {
			continue
		}
		if due = append(due, m); pool.Indispensable(&p.Pool.Spec, m.Index) {
			needed = append(needed, m)
		}
	}
	plan.Add("bricks", "%s", cmp.Or(names(due), "none; all are up to date"))
	if len(needed) > 0 {
		plan.Warnings = []string{"a set cannot work without " + names(needed) + ", so reads and writes fail during that restart"}
		plan.Question = "This interrupts the pods that use the pool."
	}
	idle, busy, err := r.dueHolders(ctx, p)
	if len(idle) > 0 {
		plan.Add("mounts", "on %s", nodesOf(idle))
	}
	if len(busy) > 0 {
		plan.Add("leaves", "the mounts on %s, which pods use", nodesOf(busy))
	}
	return plan, err
}

// bricks restarts one member at a time in the whole pool, so that a bad image harms only one.
func (r restart) bricks(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	seen, err := p.Look(ctx)
	if err != nil {
		return nil, err
	}
	all := slices.DeleteFunc(inOrder(seen), func(s *pool.Sighting) bool { return s.Member.Status.Stopped })
	due := slices.DeleteFunc(slices.Clone(all), func(s *pool.Sighting) bool {
		return !r.due(p, s.Pod, pool.Outdated(p.Pool, p.Settings, s.Member, s.Pod))
	})
	p.Op.Status.Progress = &v1alpha1.OperationProgress{Done: int64(len(all) - len(due)), Total: int64(len(all)), Unit: "bricks"}
	// A brick that does not serve has nothing to lose, and may be waiting for this very image.
	next := slices.IndexFunc(due, func(s *pool.Sighting) bool { return s.Report.State != v1alpha1.BrickUp })
	if next >= 0 {
		if down := slices.IndexFunc(fellows(p.Pool, due[next].Member.Index), func(m pool.Member) bool { return seen[m.Index].Report.State != v1alpha1.BrickUp }); down < 0 {
			return p.restartBrick(ctx, due[next])
		}
	}
	if waiting, err := p.awaitQuiet(inOrder(seen)); waiting != nil || err != nil || len(due) == 0 {
		return waiting, err
	}
	return p.restartBrick(ctx, due[0])
}

func (p *Pass) restartBrick(ctx context.Context, seen *pool.Sighting) (*reconcile.Outcome, error) {
	var node corev1.Node
	if err := p.Live.Get(ctx, client.ObjectKey{Name: cmp.Or(seen.Pod.Spec.NodeName, seen.Member.Spec.Node, "none")}, &node); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if node.Spec.Unschedulable {
		return p.Wait("node %s is cordoned, so %s would not start again; uncordon it", node.Name, seen.Member)
	}
	var set appsv1.StatefulSet
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: p.Settings.Namespace, Name: seen.Member.Name}, &set); err != nil {
		return nil, err
	}
	if pool.Outdated(p.Pool, p.Settings, seen.Member, &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta}) {
		return p.Wait("the next pod of %s would be as old as this one; see `stowage pool describe %s`", seen.Member, p.Pool.Name)
	}
	if err := p.Live.Delete(ctx, seen.Pod, client.Preconditions{UID: &seen.Pod.UID}); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	return p.Wait("restarting %s", seen.Member)
}

// mounts replaces the holders that no pod uses. A restart would cut such a pod off for good.
func (r restart) mounts(ctx context.Context, p *Pass) (*reconcile.Outcome, error) {
	idle, busy, err := r.dueHolders(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, holder := range idle {
		if err := p.Live.Delete(ctx, &holder, client.Preconditions{UID: &holder.UID}); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	if len(busy) > 0 {
		p.Note("the mounts on %s were left, because pods use them; drain each node, and run `stowage pool set %s --restart` again", nodesOf(busy), p.Pool.Name)
	}
	return nil, nil
}

func (r restart) dueHolders(ctx context.Context, p *Pass) (idle, busy []corev1.Pod, err error) {
	holders, err := p.holders(ctx)
	if err != nil {
		return nil, nil, err
	}
	holders = slices.DeleteFunc(holders, func(pod corev1.Pod) bool { return !r.due(p, &pod, pool.OutdatedMount(p.Settings, &pod)) })
	if len(holders) == 0 {
		return nil, nil, nil
	}
	volumes, err := pool.Volumes(ctx, p.Live)
	if err != nil {
		return nil, nil, err
	}
	users, err := pool.PodsUsing(ctx, p.Live, volumes[p.Pool.Name])
	if err != nil {
		return nil, nil, err
	}
	for _, holder := range holders {
		if slices.ContainsFunc(users, func(user corev1.Pod) bool { return user.Spec.NodeName == holder.Spec.NodeName }) {
			busy = append(busy, holder)
		} else {
			idle = append(idle, holder)
		}
	}
	return idle, busy, nil
}

func nodesOf(pods []corev1.Pod) string {
	var nodes []string
	for _, pod := range pods {
		nodes = append(nodes, pod.Spec.NodeName)
	}
	slices.Sort(nodes)
	return strings.Join(nodes, ", ")
}
