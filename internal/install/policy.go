package install

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/settings"
)

// policies say what RBAC cannot: which object, and which of its fields, an account may write.
func policies(s settings.Settings) []client.Object {
	return slices.Concat(agentPolicy(s), keeperPolicy(s), operatorPolicy(s))
}

// tokenNodes rests on the API server, which puts the pod's node into the token that a kubelet gets for it.
const tokenNodes = `request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])`

func storageNodes() admissionv1.Rule {
	return admissionv1.Rule{APIGroups: []string{ours}, APIVersions: []string{"*"}, Resources: []string{"storagenodes", "storagenodes/status"}}
}

func agentPolicy(s settings.Settings) []client.Object {
	return policy(objectMeta("", agentName, "agent"), s.Namespace, s.ServiceAccounts.Agent, storageNodes(),
		admissionv1.Validation{
			Expression: "object.metadata.name in " + tokenNodes,
			Message:    "an agent may write only the StorageNode of the node that its pod runs on",
		},
		admissionv1.Validation{
			Expression: "request.?subResource.orValue('') == 'status' || !has(object.spec) || size(object.spec) == 0",
			Message:    "an agent may write only the status of its StorageNode",
		},
	)
}

func operatorPolicy(s settings.Settings) []client.Object {
	const message = "Stowage's operator may change only a Node's taints and labels under stowage.dev/, and CMK's"
	var checks []admissionv1.Validation
	for _, part := range []string{
		"spec.?taints.orValue([]).filter(t, !t.key.startsWith('stowage.dev/') && !(t.key == '" + v1alpha1.CMKTaint + "' && t.effect == 'NoSchedule'))",
		"spec.?unschedulable", "spec.?providerID", "spec.?podCIDRs",
		"metadata.?annotations", "metadata.?finalizers", "metadata.?ownerReferences",
	} {
		checks = append(checks, admissionv1.Validation{Expression: fmt.Sprintf("object.%s == oldObject.%[1]s", part), Message: message})
	}
	checks = append(checks, admissionv1.Validation{
		Expression: "[object, oldObject].all(node, node.metadata.?labels.orValue({}).all(key, " +
			"key.startsWith('stowage.dev/') || key == '" + v1alpha1.CMKNodeLabel + "' || object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]))",
		Message: message,
	})
	return policy(objectMeta("", operatorName, "operator"), s.Namespace, s.ServiceAccounts.Operator,
		admissionv1.Rule{APIGroups: []string{core}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}}, checks...)
}

// policy holds one service account's writes to some resources to the checks, and leaves everyone else alone.
func policy(meta metav1.ObjectMeta, namespace, account string, resources admissionv1.Rule, checks ...admissionv1.Validation) []client.Object {
	for i := range checks {
		checks[i].Reason = new(metav1.StatusReasonForbidden)
	}
	// The server's defaults are spelt out, because it would add them to this atomic field again at every apply.
	resources.Scope = new(admissionv1.ClusterScope)
	match := &admissionv1.MatchResources{
		MatchPolicy:       new(admissionv1.Equivalent),
		NamespaceSelector: &metav1.LabelSelector{},
		ObjectSelector:    &metav1.LabelSelector{},
		ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       resources,
		}}},
	}
	return []client.Object{
		&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: match,
			MatchConditions: []admissionv1.MatchCondition{{
				Name:       "account",
				Expression: fmt.Sprintf("request.userInfo.username == 'system:serviceaccount:%s:%s'", namespace, account),
			}},
			Validations: checks,
		}},
		&admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName:        meta.Name,
			ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		}},
	}
}
