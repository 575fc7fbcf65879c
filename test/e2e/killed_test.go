//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// turnstile lets a removal record the end of a step only when an annotation allows it. The
// operator can so be killed at the worst moment of each: with the work done, and no memory of it.
const turnstile = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: turnstile}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [stowage.dev], apiVersions: ["*"], operations: [UPDATE], resources: [osdremovals/status]}]
  variables:
  - {name: from, expression: "oldObject.?status.?step.orValue('Preflight')"}
  validations:
  - expression: "object.?status.?step.orValue('Preflight') in [variables.from] || oldObject.metadata.?annotations.?leave.orValue('') == variables.from"
    messageExpression: "'the turnstile holds it at ' + variables.from"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: turnstile}
spec: {policyName: turnstile, validationActions: [Deny]}
`

func killedAtEveryStep(u user, id int) {
	osd, _ := u.osd(id)
	name, old, check := v1alpha1.OSDRemovalName(int32(id), osd.UUID), u.diskOf(id), u.expectReplacement(id)
	u.feed("create", turnstile)
	defer u.kubectl("delete", "validatingadmissionpolicy/turnstile", "validatingadmissionpolicybinding/turnstile")
	u.stowage("osd", "replace", fmt.Sprint(id), "--zap", "--yes")
	var successor lab.Disk
	for _, step := range []v1alpha1.RemovalStep{
		v1alpha1.StepPreflight, v1alpha1.StepQueued, v1alpha1.StepDraining, v1alpha1.StepStopping, v1alpha1.StepDestroying,
		v1alpha1.StepDeselecting, v1alpha1.StepWiping, v1alpha1.StepAwaitingDisk, v1alpha1.StepPreparing, v1alpha1.StepStarting,
	} {
		if step == v1alpha1.StepAwaitingDisk {
			var err error
			successor, err = u.rig.Swap(u.Context(), id, old)
			u.must(err)
		}
		u.eventually("the end of "+string(step), func() error {
			log, err := rig.Output(u.rig.Kubectl(u.Context(), "logs", "-n", home, "deployment/stowage-operator"))
			if err == nil && !strings.Contains(log, "the turnstile holds it at "+string(step)) {
				err = errors.New(u.stowage("osd", "rm", "status"))
			}
			return err
		})
		u.killOperator()
		u.kubectl("annotate", "--overwrite", "osdremoval", name, "leave="+string(step))
	}
	check(successor)
}
