//go:build linux

package lab

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/stowage-dev/stowage/test/tools"
)

// The lab's switch is a bridge in the control plane's network namespace, with a port named after each node.
const bridge = "br0"

func (m machine) address() string {
	if m.number == 0 {
		return "10.99.0.1"
	}
	return fmt.Sprintf("10.99.0.%d", 10+m.number)
}

// mac is fixed, so that the neighbours of a restarted node need not learn it again.
func (m machine) mac() string { return fmt.Sprintf("02:00:0a:63:00:%02x", m.number) }

func (m machine) podSubnet() string { return fmt.Sprintf("10.244.%d.0/24", m.number) }

// pid names the machine's namespaces to programs on the host.
func (m machine) pid(ctx context.Context) (string, error) {
	state := m.state(ctx)
	if state.Status == specs.StateStopped || state.Pid == 0 {
		return "", fmt.Errorf("%s %w", m.name, errStopped)
	}
	return strconv.Itoa(state.Pid), nil
}

// ip runs commands of ip(8) in the machine's network namespace.
func (m machine) ip(ctx context.Context, commands ...string) error {
	pid, err := m.pid(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "nsenter", "--target", pid, "--net", "ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return tools.Run(cmd)
}

// podRoutes are the routes to the pods of every other node.
func (m machine) podRoutes() []string {
	var routes []string
	for _, name := range m.lab.nodes {
		if peer := m.lab.machine(name); name != m.name {
			routes = append(routes, fmt.Sprintf("route add %s via %s", peer.podSubnet(), peer.address()))
		}
	}
	return routes
}

func (m machine) createBridge(ctx context.Context) error {
	return m.ip(ctx, append([]string{
		"link set lo up",
		fmt.Sprintf("link add %s address %s type bridge", bridge, m.mac()),
		fmt.Sprintf("address add %s/24 dev %s", m.address(), bridge),
		fmt.Sprintf("link set %s up", bridge),
	}, m.podRoutes()...)...)
}

func (m machine) joinBridge(ctx context.Context) error {
	pid, err := m.pid(ctx)
	if err != nil {
		return err
	}
	control := m.lab.machine(controlName)
	// The kernel removes a killed node's port in its own time, so it may or may not be there.
	_ = control.ip(ctx, "link delete "+m.name)
	err = control.ip(ctx,
		fmt.Sprintf("link add %s type veth peer name eth0 address %s netns %s", m.name, m.mac(), pid),
		fmt.Sprintf("link set %s master %s up", m.name, bridge))
	if err != nil {
		return err
	}
	return m.ip(ctx, append([]string{
		"link set lo up",
		fmt.Sprintf("address add %s/24 dev eth0", m.address()),
		"link set eth0 up",
		"route add default via " + control.address(),
	}, m.podRoutes()...)...)
}

// CutLink drops all packets between the node, with its pods, and the rest of the lab. Exec still works.
func (l *Lab) CutLink(ctx context.Context, node string) error {
	return l.setPort(ctx, node, "nomaster")
}

// RestoreLink undoes CutLink.
func (l *Lab) RestoreLink(ctx context.Context, node string) error {
	return l.setPort(ctx, node, "master "+bridge)
}

func (l *Lab) setPort(ctx context.Context, name, setting string) error {
	if _, err := l.node(name); err != nil {
		return err
	}
	return l.machine(controlName).ip(ctx, "link set "+name+" "+setting)
}
