//go:build linux

package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/stowage-dev/stowage/test/tools"
)

func (l *Lab) startControlPlane(ctx context.Context) error {
	// The forwarder inside the lab inherits this socket of the host.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	if err := l.writeCredentials(listener.Addr().String()); err != nil {
		return err
	}
	control := l.machine(controlName)
	spec := control.spec("control.sh", "CAP_NET_BIND_SERVICE")
	if err := control.boot(ctx, spec, func() error { return control.createBridge(ctx) }, socket); err != nil {
		return err
	}
	if err := errors.Join(socket.Close(), listener.Close()); err != nil {
		return err
	}
	return l.StartAPIServer(ctx)
}

// StopAPIServer kills the API server, and keeps it down. The rest of the control plane runs on.
func (l *Lab) StopAPIServer(ctx context.Context) error {
	const script = `touch /run/outage
[ ! -e /run/apiserver.pid ] || kill -KILL "$(</run/apiserver.pid)"
while [ -e /run/apiserver.pid ]; do sleep 0.1; done`
	return tools.Run(l.machine(controlName).command(ctx, "bash", "-ec", script))
}

// StartAPIServer undoes StopAPIServer, and waits until the server is ready.
func (l *Lab) StartAPIServer(ctx context.Context) error {
	control := l.machine(controlName)
	if err := tools.Run(control.command(ctx, "rm", "-f", "/run/outage")); err != nil {
		return err
	}
	client, err := l.client()
	if err != nil {
		return err
	}
	return control.waitFor(ctx, "the API server", func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// An issuer makes the API server's users.
type issuer struct {
	certificate []byte
	// tokens is the API server's token file.
	tokens []byte
	err    error
}

// kubeconfig adds a user, and returns how that user reaches the API server at address.
func (i *issuer) kubeconfig(address, user, group string) []byte {
	token := rand.Text()
	i.tokens = fmt.Appendf(i.tokens, "%s,%s,%s,%s\n", token, user, user, group)
	config, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: "lab",
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: "https://" + address, CertificateAuthorityData: i.certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: token}},
	})
	i.err = errors.Join(i.err, err)
	return config
}

// writeCredentials gives each kubelet its own node's identity, as on a real cluster.
func (l *Lab) writeCredentials(hostAddress string) error {
	control := l.machine(controlName)
	addresses := []net.IP{net.ParseIP(control.address()), net.IPv4(10, 96, 0, 1), net.IPv4(127, 0, 0, 1)}
	certificate, key, err := cert.GenerateSelfSignedCertKey("kubernetes.default.svc", addresses, nil)
	if err != nil {
		return err
	}
	users, address := issuer{certificate: certificate}, control.address()+":6443"
	for _, name := range l.nodes {
		err := l.machine(name).configure(map[string][]byte{
			"kubelet.kubeconfig": users.kubeconfig(address, "system:node:"+name, "system:nodes"),
			"proxy.kubeconfig":   users.kubeconfig(address, "system:kube-proxy", "system:authenticated"),
		})
		if err != nil {
			return err
		}
	}
	inside := users.kubeconfig(address, "control-plane", "system:masters")
	outside := users.kubeconfig(hostAddress, "admin", "system:masters")
	files := map[string][]byte{"tls.crt": certificate, "tls.key": key, "admin.kubeconfig": inside, "tokens.csv": users.tokens}
	return errors.Join(users.err, control.configure(files, "control.sh", "Corefile"), writeFile(l.Kubeconfig(), outside))
}
