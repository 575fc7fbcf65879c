//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/stowage-dev/stowage/internal/operator"
	"github.com/stowage-dev/stowage/test/lab"
	"github.com/stowage-dev/stowage/test/rig"
)

// try runs the program, and returns its standard output. An error holds its standard error.
func (u user) try(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(u.Context(), rig.Patience)
	defer cancel()
	cmd := u.rig.Stowage(ctx, args...)
	cmd.Stdin = strings.NewReader(stdin)
	return rig.Output(cmd)
}

// stowage runs the program, which must succeed.
func (u user) stowage(args ...string) string {
	u.Helper()
	out, err := u.try("", args...)
	u.must(err)
	return out
}

// refused runs the program, which must fail with an error that has the text.
func (u user) refused(text string, args ...string) {
	u.Helper()
	out, err := u.try("", args...)
	if err == nil {
		u.Fatalf("stowage %s succeeded: %s", strings.Join(args, " "), out)
	}
	_, stderr, _ := strings.Cut(err.Error(), "exit status")
	u.contains(stderr, text)
}

func (u user) apply(specs string, flags ...string) string {
	u.Helper()
	out, err := u.try(specs, append([]string{"apply", "-f", "-"}, flags...)...)
	u.must(err)
	return out
}

// list runs a listing, and decodes its JSON.
func list[T any](u user, args ...string) []T {
	u.Helper()
	var items []T
	u.must(json.Unmarshal([]byte(u.stowage(append(args, "-o", "json")...)), &items))
	return items
}

func (u user) kubectl(args ...string) string {
	u.Helper()
	out, err := rig.Output(u.rig.Kubectl(u.Context(), args...))
	u.must(err)
	return out
}

// feed runs a verb of kubectl, such as create, on some manifests.
func (u user) feed(verb, manifests string) {
	u.Helper()
	cmd := u.rig.Kubectl(u.Context(), verb, "-f", "-")
	cmd.Stdin = strings.NewReader(manifests)
	_, err := rig.Output(cmd)
	u.must(err)
}

// ceph runs `ceph` as the administrator.
func (u user) ceph(args ...string) string {
	u.Helper()
	out, err := u.rig.Ceph(u.Context(), args...)
	u.must(err)
	return out
}

// write puts some objects into a pool, and returns what checks them.
func (u user) write(pool string) (verify func()) {
	u.Helper()
	objects, err := u.rig.WriteObjects(u.Context(), pool, 32, 256<<10)
	u.must(err)
	return func() {
		u.Helper()
		u.must(u.rig.Verify(u.Context(), objects))
	}
}

// plug adds a blank disk to a node. A size that no other test uses lets a drive group select it alone.
func (u user) plug(node string, gibibytes int64) lab.Disk {
	u.Helper()
	disk, err := u.rig.AddDisk(u.Context(), node, gibibytes<<30)
	u.must(err)
	return disk
}

// onNode runs a program as root in a node. It must succeed.
func (u user) onNode(node string, args ...string) string {
	u.Helper()
	out, err := u.rig.Exec(u.Context(), node, args...)
	u.must(err)
	return out
}

// kill kills the oldest process on a node whose command line matches.
func (u user) kill(node, pattern string) {
	u.Helper()
	u.onNode(node, "kill", "-KILL", strings.TrimSpace(u.onNode(node, "pgrep", "--oldest", "--full", pattern)))
}

// killOperator gives the operator no chance to tidy up, and spares its successor the wait for the lease.
func (u user) killOperator() {
	u.Helper()
	pod := u.stowagePods("operator")[0]
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	u.onNode(pod.Spec.NodeName, "ctr", "-n", "k8s.io", "task", "kill", "--signal", "SIGKILL", container)
	u.kubectl("delete", "-n", pod.Namespace, "pod/"+pod.Name, "--force")
	u.kubectl("delete", "-n", pod.Namespace, "lease/"+operator.LeaseName, "--ignore-not-found")
}
