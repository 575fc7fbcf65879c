package security_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/gluster/kadalu"
	"github.com/stowage-dev/stowage/test/accounts"
)

// An act is one request. Without a name, it is about any object.
type act struct{ verb, group, resource, namespace, name string }

// A right is one row of an account's table.
type right struct {
	resources, verbs, names []string
	home                    bool
}

func rightsOf(t *testing.T, account string) (rights []right) {
	for _, row := range table(t, "`"+account+"`") {
		if strings.TrimSpace(row[3]) == "" {
			t.Errorf("%s has no reason for %s", account, row[0])
		}
		verbs := strings.Fields(strings.NewReplacer(",", "", "read", "get list watch").Replace(row[1]))
		rights = append(rights, right{quoted(row[0]), verbs, quoted(row[2]), strings.Contains(row[2], "Home")})
	}
	return rights
}

// pageName leaves the group out, but for the one resource that two groups have.
func pageName(group, resource string) string {
	if group == "events.k8s.io" {
		return resource + "." + group
	}
	return resource
}

func (r right) allows(a act) bool {
	return slices.Contains(r.resources, pageName(a.group, a.resource)) && slices.Contains(r.verbs, a.verb) &&
		(!r.home || a.namespace == installed.Namespace) && (r.names == nil || slices.Contains(r.names, a.name))
}

// A login asks the server what one account may do.
type login struct {
	*testing.T
	api kubernetes.Interface
}

func logIn(t *testing.T, account string) login {
	config := accounts.Config(t, server, account)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	api, err := kubernetes.NewForConfig(config)
	must(t, err)
	return login{t, api}
}

func (l login) may(a act) bool {
	resource, sub, _ := strings.Cut(a.resource, "/")
	review, err := l.api.AuthorizationV1().SelfSubjectAccessReviews().Create(l.Context(), &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: a.verb, Group: a.group, Resource: resource, Subresource: sub, Namespace: a.namespace, Name: a.name,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		l.Error(err)
		return false
	}
	return review.Status.Allowed
}

// granted is all that the server says it allows, with what no walk would think of: names, wildcards, and verbs such as escalate.
func (l login) granted(namespace string) (acts []act, urls sets.Set[string]) {
	review, err := l.api.AuthorizationV1().SelfSubjectRulesReviews().Create(l.Context(), &authorizationv1.SelfSubjectRulesReview{
		Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace},
	}, metav1.CreateOptions{})
	must(l.T, err)
	if review.Status.Incomplete {
		l.Fatal("the server cannot list every rule: ", review.Status.EvaluationError)
	}
	for _, rule := range review.Status.ResourceRules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				acts = append(acts, cross(schema.GroupResource{Group: group, Resource: resource}, rule.Verbs, []string{namespace}, rule.ResourceNames)...)
			}
		}
	}
	urls = sets.New[string]()
	for _, rule := range review.Status.NonResourceRules {
		urls.Insert(rule.NonResourceURLs...)
	}
	return acts, urls
}

func cross(resource schema.GroupResource, verbs, namespaces, names []string) (acts []act) {
	for _, verb := range verbs {
		for _, namespace := range namespaces {
			for _, name := range append([]string{""}, names...) {
				acts = append(acts, act{verb, resource.Group, resource.Resource, namespace, name})
			}
		}
	}
	return acts
}

// walk returns every verb of every resource that the server has, in each namespace, and the resources by their names on the page.
func walk(t *testing.T, config *rest.Config, namespaces []string) (acts []act, resources map[string]schema.GroupResource) {
	api, err := kubernetes.NewForConfig(config)
	must(t, err)
	// These two are granted, and no server lists them without Kadalu, or at all.
	resources = map[string]schema.GroupResource{
		"kadalustorages":         {Group: kadalu.StorageKind.Group, Resource: "kadalustorages"},
		"osdremovals/finalizers": {Group: "stowage.dev", Resource: "osdremovals/finalizers"},
	}
	_, lists, err := api.Discovery().ServerGroupsAndResources()
	must(t, err)
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		must(t, err)
		for _, listed := range list.APIResources {
			resource, where := version.WithResource(listed.Name).GroupResource(), namespaces
			if !listed.Namespaced {
				where = []string{""}
			}
			resources[pageName(resource.Group, resource.Resource)] = resource
			acts = append(acts, cross(resource, listed.Verbs, where, nil)...)
		}
	}
	return acts, resources
}

func TestEachAccountMayDoWhatThePageSaysAndNothingElse(t *testing.T) {
	anybody, rooks := logIn(t, "anybody"), server.Namespace(t)
	cluster := rook.KindCluster.New(rooks, "ceph")
	cluster.Object["spec"] = map[string]any{}
	must(t, server.Client.Create(t.Context(), cluster))
	namespaces := []string{installed.Namespace, rooks, server.Namespace(t)}
	everything, resources := walk(t, server.Config, namespaces)
	var made corev1.ServiceAccountList
	must(t, server.Client.List(t.Context(), &made, client.InNamespace(installed.Namespace)))
	if len(everything) < 1000 || len(made.Items) < 6 {
		t.Fatalf("found only %d requests and %d accounts", len(everything), len(made.Items))
	}
	// What is not granted is refused, and it takes ten thousand requests to hear that of each.
	if os.Getenv("STOWAGE_ASK_ALL") == "" {
		everything = nil
	}
	_, openURLs := anybody.granted(installed.Namespace)

	for _, account := range made.Items {
		t.Run(account.Name, func(t *testing.T) {
			own, rights, acts := logIn(t, account.Name), rightsOf(t, account.Name), sets.New(everything...)
			for _, namespace := range namespaces {
				granted, urls := own.granted(namespace)
				if acts.Insert(granted...); !urls.Equal(openURLs) {
					t.Errorf("it may use the URLs %v", urls.Difference(openURLs))
				}
			}
			for _, r := range rights {
				for _, name := range r.resources {
					acts.Insert(cross(resources[name], r.verbs, namespaces, r.names)...)
				}
			}
			own.compare(acts, rights, anybody)
		})
	}
}

// compare keeps many questions under way, since a busy machine makes each slow.
func (l login) compare(acts sets.Set[act], rights []right, anybody login) {
	all := acts.UnsortedList()
	workqueue.ParallelizeUntil(l.Context(), 32, len(all), func(i int) {
		a := all[i]
		switch may, said := l.may(a), slices.ContainsFunc(rights, func(r right) bool { return r.allows(a) }); {
		case said && !may:
			l.Errorf("docs/security.md allows %+v, and the server does not", a)
		case may && !said && !anybody.may(a):
			l.Errorf("the server allows %+v; take the right away, or give its reason in docs/security.md", a)
		}
	})
}
