package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/install"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Right is a verb on a resource, and the commands that need it.
type Right struct {
	Verb, Group, Resource, Namespace string
	For                              string
}

func (r Right) String() string {
	if r.Namespace != "" {
		return fmt.Sprintf("%s %s in %s", r.Verb, r.Resource, r.Namespace)
	}
	return r.Verb + " " + r.Resource
}

func everydayRights(home string) []Right {
	ours := v1alpha1.GroupVersion.Group
	return []Right{
		{"patch", ours, "storagenodes", "", "device"},
		{"create", "batch", "jobs", home, "device"},
		{"patch", "", "nodes", "", "host"},
		{"create", ours, "drivegroups", "", "apply osd"},
		{"create", ours, "osdremovals", "", "osd"},
		{"create", "", "pods/exec", home, "osd"},
		{"create", ours, "storagepools", "", "pool"},
		{"create", ours, "pooloperations", "", "pool"},
		{"create", ours, "corelayouts", "", "cores"},
	}
}

// deniedToInstall follows the manifests, so that it cannot fall behind them.
func deniedToInstall(ctx context.Context, c client.Client, s settings.Settings) Seen[Right] {
	objects, err := install.Objects(s)
	if err != nil {
		return Seen[Right]{Err: err}
	}
	var rights []Right
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		verbs := []string{"create", "patch"}
		if resource.Group == rbacv1.GroupName && strings.HasSuffix(resource.Resource, "roles") {
			verbs = append(verbs, "escalate", "bind")
		}
		for _, verb := range verbs {
			if right := (Right{verb, resource.Group, resource.Resource, object.GetNamespace(), "install"}); !slices.Contains(rights, right) {
				rights = append(rights, right)
			}
		}
	}
	return denied(ctx, c, rights)
}

// denied asks the server, which stores no review.
func denied(ctx context.Context, c client.Client, rights []Right) (lacking Seen[Right]) {
	for _, right := range rights {
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: right.Verb, Group: right.Group, Resource: resource, Subresource: subresource, Namespace: right.Namespace,
			},
		}}
		if err := c.Create(ctx, review); err != nil {
			return Seen[Right]{Err: fmt.Errorf("ask whether you may %s: %w", right, err)}
		}
		if !review.Status.Allowed {
			lacking.Items = append(lacking.Items, right)
		}
	}
	return lacking
}

func checkPermissions(s *State, r *Result) {
	if r.blind(s.SettingsErr, s.Denied.Err) || len(s.Denied.Items) == 0 {
		return
	}
	var rights, commands []string
	for _, right := range s.Denied.Items {
		rights, commands = append(rights, right.String()), append(commands, "`stowage "+right.For+"`")
	}
	severity, reason := Warning, "RightsMissing"
	if s.Settings == nil {
		severity, reason = Failure, "CannotInstall"
	}
	r.found(severity, reason, "you", "%s would be refused, since you may not %s", strings.Join(slices.Compact(commands), ", "), strings.Join(rights, ", ")).
		fix("Ask an administrator for those rights, or use another --context. This shows who the server takes you for:", "kubectl", "auth", "whoami")
}
