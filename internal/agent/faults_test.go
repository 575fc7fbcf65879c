package agent_test

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/test/fakehost"
	"github.com/stowage-dev/stowage/test/faults"
)

func TestAnAgentUnderFaults(t *testing.T) {
	faults.SweepLoop(t, server, func(l *faults.Loop) {
		m, node := fakehost.New(l), &v1alpha1.StorageNode{ObjectMeta: metav1.ObjectMeta{Name: l.Node}}
		refresh := func(token string) {
			_, err := kube.Update(l.Context(), server.Client, node, func() error {
				node.Annotations = map[string]string{v1alpha1.RefreshAnnotation: token}
				return nil
			})
			must(l.T, err)
			l.Until(token, func(n *v1alpha1.StorageNode) string { return n.Status.RefreshToken })
		}
		m.AttachSATA("sda")
		m.AttachSATA("sdb")
		l.Start(faults.Role{
			Start: func(config *rest.Config) func() { return startWith(l.T, config, l.Node, m) },
			Passed: func() bool {
				m.Write("sdb", 1<<33, "file data")
				return m.Opens("sdb") > 0
			},
			MayChange: []string{"status.disks", "status.topology", "status.agent", "status.refreshToken", "status.observedAt"},
		})
		l.Until("sda[] sdb[]", summary)

		m.WriteUnseen("sda", 0, "XFSB")
		refresh("first")
		must(l.T, server.Client.Get(l.Context(), client.ObjectKeyFromObject(node), node))
		if got := summary(node); got != "sda[has a signature: xfs] sdb[]" {
			l.Errorf("the token came with %s", got)
		}

		createVolume(l.T, l.Node, "/dev/sdb", "host-"+l.Node)
		owned := "sdb[belongs to PersistentVolume " + l.Node + "]"
		l.Until(owned, summary)

		must(l.T, server.Client.Delete(l.Context(), node))
		l.Until("sda[has a signature: xfs] "+owned, summary)

		m.Fault("sda", func() error { return errors.New("EIO") })
		refresh("second")
		l.Until("sda[cannot be read: EIO has a signature: xfs] "+owned, summary)
	})
}
