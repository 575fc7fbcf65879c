package pool_test

import (
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/gluster/operation"
)

// slowYes is a user before whose answer something else happens.
type slowYes func()

func (meanwhile slowYes) Read(into []byte) (int, error) {
	meanwhile()
	return copy(into, "yes\n"), io.EOF
}

func TestAnAdoptionThatMovesOnDuringTheQuestionIsLeftAlone(t *testing.T) {
	start(t)
	var op *v1alpha1.PoolOperation
	enter := func(step string) error {
		op.Status.Step = step
		return server.Client.Status().Update(t.Context(), op)
	}
	for flag, c := range map[string]struct {
		meanwhile func() error
		refusal   string
	}{
		"revert": {func() error { return enter(operation.StepRemovingKadalu) }, "no way back"},
		"finish": {func() error { return server.Client.Delete(t.Context(), op) }, "is going back to Kadalu"},
	} {
		op = &v1alpha1.PoolOperation{
			ObjectMeta: metav1.ObjectMeta{Name: flag, Finalizers: []string{operation.Finalizer}},
			Spec: v1alpha1.PoolOperationSpec{
				Pool: flag, VolumeID: "11111111-1111-1111-1111-111111111111", Work: v1alpha1.PoolWork{Adopt: &v1alpha1.AdoptPool{Namespace: "kadalu"}},
			},
		}
		must(t, server.Client.Create(t.Context(), op))
		must(t, enter(v1alpha1.OperationAwaitingConfirmation))

		var said strings.Builder
		user := slowYes(func() {
			if err := c.meanwhile(); err != nil {
				t.Error(err)
			}
		})
		code := cli.Run(t.Context(), []string{"stowage", "--kubeconfig=" + server.Kubeconfig, "pool", "adopt", flag, "--" + flag}, user, io.Discard, &said)
		must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(op), op))
		if code != 1 || !strings.Contains(said.String(), c.refusal) || op.Spec.Confirmed || flag == "revert" && op.DeletionTimestamp != nil {
			t.Errorf("--%s exits with %d, says %q, and leaves %+v", flag, code, said.String(), op)
		}
		op.Finalizers = nil
		must(t, server.Client.Update(t.Context(), op))
		must(t, client.IgnoreNotFound(server.Client.Delete(t.Context(), op)))
	}
}
