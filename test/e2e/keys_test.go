//go:build e2e

package e2e

import (
	"strings"
	"testing"

	cephclient "github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/test/rig"
)

func TestCephRefusesWhatTheCapsLeaveOut(t *testing.T) {
	u := atLeast(t, withCeph)
	ceph := func(command string) error {
		key, err := cephclient.Stowage.Key(u.Context(), u.rig.Client, rig.Namespace)
		if err != nil {
			return err
		}
		monitors, err := cephclient.Monitors(u.Context(), u.rig.Client, rig.Namespace)
		if err != nil {
			return err
		}
		cmd := u.rig.Kubectl(u.Context(), append([]string{
			"exec", "--stdin", "--namespace", home, "deployment/ceph-client-" + rig.Namespace, "--", "timeout", "120",
			"ceph", "--conf=/dev/null", "--keyring=/dev/null", "--keyfile=-", "--id=" + cephclient.Stowage.Name, "--mon-host=" + monitors,
		}, strings.Fields(command)...)...)
		cmd.Stdin = strings.NewReader(key)
		_, err = rig.Output(cmd)
		return err
	}
	u.eventually("Stowage's user", func() error { return ceph("osd tree") })
	for _, command := range []string{
		"auth get client.admin", "auth get-or-create client.other", "config-key dump", "config set client.other debug_ms 0",
		"osd pool create refused", "osd unset noout", "balancer mode upmap",
	} {
		if err := ceph(command); err == nil || !strings.Contains(err.Error(), "EACCES") {
			t.Errorf("ceph %s: %v", command, err)
		}
	}
}
