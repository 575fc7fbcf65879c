//go:build browser

package browser

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func (w *world) outlastsOutages(t *testing.T) {
	server, err := url.Parse(w.Config.Host)
	must(t, err)
	toServer := newCable(t, server.Host)
	p := serve(t, "--kubeconfig", rewrite(t, w.Kubeconfig, func(c *clientcmdapi.Cluster) { c.Server = "https://" + toServer.Addr().String() }))
	tab := w.open(t, p)

	toServer.cut()
	tab.AwaitText("#alert", "cannot reach the Kubernetes API server", "as it was last seen")
	tab.AwaitText("#link", "No API server")
	tab.AwaitText("#hosts", "stor-1")
	w.keep(t, tab, "outage")
	toServer.mend()
	tab.AwaitText("#link", "Live")
	tab.Await("document.getElementById('alert').hidden", "true")

	tab.Offline(true)
	tab.AwaitText("#alert", "stowage ui does not answer")
	tab.Offline(false)
	tab.AwaitText("#link", "Live")
	p.stop()
	tab.AwaitText("#link", "Disconnected")
}

// cable passes connections on, until it is cut.
type cable struct {
	net.Listener
	mu    sync.Mutex
	whole context.Context
	snap  context.CancelFunc
}

func newCable(t *testing.T, to string) *cable {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	c := &cable{Listener: listener}
	c.mend()
	t.Cleanup(func() { c.cut(); _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go c.carry(near, to)
		}
	}()
	return c
}

func (c *cable) carry(near net.Conn, to string) {
	defer near.Close()
	c.mu.Lock()
	whole := c.whole
	c.mu.Unlock()
	far, err := new(net.Dialer).DialContext(whole, "tcp", to)
	if err != nil {
		return
	}
	context.AfterFunc(whole, func() { _ = far.Close() })
	go func() { _, _ = io.Copy(far, near) }()
	_, _ = io.Copy(near, far)
}

func (c *cable) cut() { c.snap() }

func (c *cable) mend() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.whole, c.snap = context.WithCancel(context.Background())
}
