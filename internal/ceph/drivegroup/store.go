package drivegroup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
)

// createdAnnotation orders the groups of one file, which are created within the same second.
const createdAnnotation = "stowage.dev/created"

// Request is a group as a user asks for it.
type Request struct {
	Group *v1alpha1.DriveGroup
	// FromSpec says that it came as a Ceph spec, which knows its group by service id and not by object name.
	FromSpec bool
}

// Find returns a cluster's group of this service id, or nil.
func Find(groups []v1alpha1.DriveGroup, namespace, id string) *v1alpha1.DriveGroup {
	return first(groups, func(g *v1alpha1.DriveGroup) bool { return g.Spec.ClusterNamespace == namespace && g.ServiceID() == id })
}

func first(groups []v1alpha1.DriveGroup, match func(*v1alpha1.DriveGroup) bool) *v1alpha1.DriveGroup {
	for i := range groups {
		if match(&groups[i]) {
			return &groups[i]
		}
	}
	return nil
}

// Resolve finds the object that the request changes, or nil, and what it becomes.
func (r Request) Resolve(groups []v1alpha1.DriveGroup) (before, after *v1alpha1.DriveGroup, err error) {
	want := r.Group.DeepCopy()
	namespace, id := want.Spec.ClusterNamespace, want.ServiceID()
	namesake := func() *v1alpha1.DriveGroup {
		return first(groups, func(g *v1alpha1.DriveGroup) bool { return g.Name == want.Name })
	}
	switch before = Find(groups, namespace, id); {
	case before != nil && !r.FromSpec && before.Name != want.Name:
		return nil, nil, fmt.Errorf("the DriveGroup %s is already osd.%s; choose another serviceID", before.Name, id)
	case !r.FromSpec:
		before = namesake()
	case before == nil:
		// Objects of this kind have no namespace, and two clusters may well use one id.
		if other := namesake(); other != nil && other.Spec.ClusterNamespace != namespace {
			want.Name, want.Spec.ServiceID = want.Name+"."+namespace, id
		}
		if other := namesake(); other != nil {
			return nil, nil, fmt.Errorf("osd.%s and osd.%s would both be the DriveGroup %s; choose another service_id", id, other.ServiceID(), want.Name)
		}
	}
	if before == nil {
		return nil, want, nil
	}
	return before, r.merge(before, want), nil
}

func (r Request) merge(before, want *v1alpha1.DriveGroup) *v1alpha1.DriveGroup {
	after := before.DeepCopy()
	if r.FromSpec {
		// What a spec cannot say, such as once, stays as long as the spec is the same.
		if !want.Spec.Once && equality.Semantic.DeepEqual(Service(before).Export().Spec, Service(want).Export().Spec) &&
			before.Spec.Unmanaged == want.Spec.Unmanaged && equality.Semantic.DeepEqual(before.Spec.Placement, want.Spec.Placement) {
			return after
		}
		want.Spec.ServiceID = before.Spec.ServiceID
	}
	after.Spec = want.Spec
	for key, value := range want.Labels {
		metav1.SetMetaDataLabel(&after.ObjectMeta, key, value)
	}
	for key, value := range want.Annotations {
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, key, value)
	}
	return after
}

// Write stores what Resolve gave, under a conflict check.
func Write(ctx context.Context, c client.Client, before, after *v1alpha1.DriveGroup) error {
	after = after.DeepCopy()
	if before != nil {
		_, err := kube.Patch(ctx, c, before, after)
		return err
	}
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, createdAnnotation, time.Now().UTC().Format(metav1.RFC3339Micro))
	err := c.Create(ctx, after)
	if apierrors.IsAlreadyExists(err) {
		return apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("drivegroups").GroupResource(), after.Name, err)
	}
	return err
}

// Suppose plans as if a group were stored, and keeps it in the world for the next group of the same file.
func (w *World) Suppose(group *v1alpha1.DriveGroup) (Plan, *GroupPlan) {
	supposed := *group.DeepCopy()
	if at := slices.IndexFunc(w.Groups, func(g v1alpha1.DriveGroup) bool { return g.Name == group.Name }); at >= 0 {
		if !equality.Semantic.DeepEqual(w.Groups[at].Spec, group.Spec) {
			supposed.Generation++
		}
		w.Groups[at] = supposed
	} else {
		supposed.CreationTimestamp = metav1.Time{}
		for i := range w.Groups {
			if created := w.Groups[i].CreationTimestamp; !created.Before(&supposed.CreationTimestamp) {
				supposed.CreationTimestamp = metav1.NewTime(created.Add(time.Second))
			}
		}
		w.Groups = append(w.Groups, supposed)
	}
	plan := NewPlan(*w)
	return plan, &plan.Groups[slices.IndexFunc(plan.Groups, func(p GroupPlan) bool { return p.Group.Name == group.Name })]
}
