package install

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/settings"
)

// A policy says what RBAC cannot: which objects of a resource, and which of their fields, one account may write.
// It leaves everyone else alone.
type policy struct {
	// subject follows the component in the policy's name.
	subject   string
	group     string
	resources []string
	// when, if set, limits the policy to some requests.
	when   string
	checks []check
}

// A check refuses, with its message, a write of which its CEL expression is false.
type check struct{ expression, message string }

func policies(s settings.Settings) (objects []client.Object) {
	accounts := s.ServiceAccounts
	for _, part := range []struct {
		component, account string
		policies           []policy
	}{
		{"agent", accounts.Agent, agentPolicies()},
		{"core-keeper", accounts.Keeper, keeperPolicies()},
		{"node-plugin", accounts.NodePlugin, nodePluginPolicies()},
		{"provisioner", accounts.Provisioner, provisionerPolicies()},
		{"operator", accounts.Operator, operatorPolicies(s.Namespace)},
	} {
		for _, p := range part.policies {
			name := strings.TrimSuffix("stowage-"+part.component+"-"+p.subject, "-")
			objects = append(objects, p.objects(objectMeta("", name, part.component), s.Namespace, part.account)...)
		}
	}
	return objects
}

func (p policy) objects(meta metav1.ObjectMeta, namespace, account string) []client.Object {
	conditions := []admissionv1.MatchCondition{{
		Name: "account", Expression: fmt.Sprintf("request.userInfo.username == 'system:serviceaccount:%s:%s'", namespace, account),
	}}
	if p.when != "" {
		conditions = append(conditions, admissionv1.MatchCondition{Name: "request", Expression: p.when})
	}
	var validations []admissionv1.Validation
	for _, c := range p.checks {
		validations = append(validations, admissionv1.Validation{Expression: c.expression, Message: c.message, Reason: new(metav1.StatusReasonForbidden)})
	}
	// The server's defaults are spelt out, because it would add them to this atomic field again at every apply.
	match := &admissionv1.MatchResources{
		MatchPolicy:       new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector:    &metav1.LabelSelector{},
		ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
			Rule:       admissionv1.Rule{APIGroups: []string{p.group}, APIVersions: []string{"*"}, Resources: p.resources, Scope: new(admissionv1.AllScopes)},
		}}},
	}
	return []client.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail), MatchConstraints: match, MatchConditions: conditions, Validations: validations,
		}},
		&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        meta.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}},
	}
}

// Pieces of CEL.
const (
	// written is the object as it was, so that no write can make it pass by relabelling it. A new one is taken as it comes.
	written = "(oldObject == null ? object : oldObject)"
	// tokenNodes rests on the API server, which puts the pod's node into the token that a kubelet gets for it.
	tokenNodes = `request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])`
)

// on applies an expression to one operation alone.
func on(operation admissionv1.OperationType, expression string) string {
	return fmt.Sprintf("request.operation != '%s' || (%s)", operation, expression)
}

func oneOf(expression string, values ...string) string {
	return fmt.Sprintf("%s in ['%s']", expression, strings.Join(values, "', '"))
}

func hasLabel(key, value string) string {
	return fmt.Sprintf("%s.metadata.?labels[?'%s'].orValue('') == '%s'", written, key, value)
}

// keeps is false of an update that changes any of these paths.
func keeps(paths ...string) string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		paths[i] = fmt.Sprintf("object.%s == oldObject.%[1]s", path)
	}
	return on(admissionv1.Update, strings.Join(paths, " && "))
}

// changesOnly is false of an update that changes any other field of spec or status.
func changesOnly(part, field string) string {
	return on(admissionv1.Update, fmt.Sprintf(
		"[object, oldObject].all(o, dyn(o).?%s.orValue({}).all(key, key == '%s' || dyn(object).?%[1]s[?key] == dyn(oldObject).?%[1]s[?key]))", part, field))
}

// hasDriver is true of a PersistentVolume of one of these CSI drivers. No update can change that.
func hasDriver(drivers ...string) string {
	return oneOf(written+".spec.?csi.driver.orValue('')", drivers...)
}
