//go:build e2e

package e2e

import (
	"os"
	"os/exec"

	"github.com/stowage-dev/stowage/test/rig"
	"github.com/stowage-dev/stowage/test/tools"
)

func (u user) tryHelm(args ...string) (string, error) {
	program, err := tools.Path(u.Context(), "helm")
	u.must(err)
	cmd := exec.CommandContext(u.Context(), program, append(args, "--namespace", home, "--timeout", rig.Patience.String())...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+u.rig.Kubeconfig())
	return rig.Output(cmd)
}

func (u user) helm(args ...string) {
	u.Helper()
	_, err := u.tryHelm(args...)
	u.must(err)
}

// underHelm starts and ends with Stowage installed by its own command.
func underHelm(u user) {
	const chart, layout = "../../deploy/chart", "../../examples/cores.yaml"
	u.helm("install", "stowage", chart, "--set=allowDevices={loop}", "--set=logLevel=debug", "--take-ownership", "--wait")
	u.refused("helm upgrade", "install")
	u.helm("upgrade", "stowage", chart, "--reuse-values", "--set=logLevel=warn", "--force-conflicts", "--wait")
	u.eventually("the new settings", func() error { return u.logsAt("warn") })
	if !u.devices("n1", "--refresh")[0].Available {
		u.Error("the upgrade forgot allowDevices")
	}

	u.kubectl("apply", "-f", layout)
	if _, err := u.tryHelm("uninstall", "stowage"); err == nil {
		u.Fatal("Helm removed Stowage from under a core layout")
	}
	u.contains(u.kubectl("logs", "-n", home, "job/stowage-uninstall-check"), "stowage cores rm storage")
	u.kubectl("delete", "-f", layout) // This waits for the operator, which must still be there.
	u.helm("uninstall", "stowage", "--wait")
	u.contains(u.kubectl("get", "storagenodes", "-o", "name"), "n1", "n2", "n3")
	u.stowage("uninstall", "--yes")
	u.stowage(rig.InstallArgs...)
}
