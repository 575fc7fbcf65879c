// Package volfile writes the translator graphs of a pool's bricks, heal daemons and clients.
//
// The translators' names end up in attributes on disk and in lock domains, so
// they can never change. They are the ones that Kadalu uses.
package volfile

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Tiebreaker stands for the tiebreaker wherever a brick's index is expected.
const Tiebreaker = -1

// The common names in a pool's certificates.
const (
	BrickCommonName  = "brick"
	ClientCommonName = "client"
)

const user = "stowage"

// Volume is all that the graphs of one pool depend on.
type Volume struct {
	Name string
	ID   string
	Spec v1alpha1.StoragePoolSpec
	// SetStates are those of the pool's status.
	SetStates []v1alpha1.SetInTransit
	// Endpoints holds each brick's by its index, and the tiebreaker's.
	Endpoints map[int]Endpoint
	// Password admits a client to a pool without TLS.
	Password string
}

// Endpoint is where a brick listens.
type Endpoint struct {
	// Address is an IP address.
	Address string
	Port    int
}

// Sysctls are for every pod that runs a client or a heal daemon. Left alone,
// Gluster reconnects from the same port each time, so the node's connection
// tracking keeps sending it to a brick's previous pod. With its own range
// reserved, it lets the kernel choose.
func Sysctls() []corev1.Sysctl {
	return []corev1.Sysctl{{Name: "net.ipv4.ip_local_reserved_ports", Value: "1024-49151"}}
}

// Export is the name under which a brick is served. Each has its own, so that a
// reused address cannot attach a client to the wrong one.
func Export(pool string, index int) string {
	if index == Tiebreaker {
		return "/bricks/" + pool + "/tiebreaker"
	}
	return "/bricks/" + pool + "/" + strconv.Itoa(index)
}

// ClientName is the name by which a set's other bricks blame a brick.
func ClientName(pool string, index int) string { return fmt.Sprintf("%s-client-%d", pool, index) }

// TiebreakerName is the name of a set's connection to the tiebreaker. The name of its file there ends with it.
func TiebreakerName(pool string, set int) string { return fmt.Sprintf("%s-ta-%d", pool, set) }

// transport holds what both ends of a connection need.
func (v Volume) transport(index int, secretDir string) options {
	all := options{"transport-type": "tcp", "transport.address-family": "inet"}
	if strings.Contains(v.Endpoints[index].Address, ":") {
		all["transport.address-family"] = "inet6"
	}
	if v.Spec.TLS {
		all["transport.socket.ssl-enabled"] = "on"
		all["transport.socket.ssl-own-cert"] = path.Join(secretDir, CertificateKey)
		all["transport.socket.ssl-private-key"] = path.Join(secretDir, PrivateKeyKey)
		all["transport.socket.ssl-ca-list"] = path.Join(secretDir, AuthorityKey)
	}
	return all
}
