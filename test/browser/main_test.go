//go:build browser

// Package browser tests `stowage ui` in Chromium, against a real API server with a made-up cluster.
package browser

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/test/apiserver"
	"github.com/stowage-dev/stowage/test/chromium"
	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/tools"
)

// world is what the tests share.
type world struct {
	*apiserver.Server
	browser *chromium.Browser
	// page is an administrator's `stowage ui`.
	page *page
}

// TestPage follows one cluster as it grows, since an API server takes long to start.
func TestPage(t *testing.T) {
	if *screenshots != "" {
		must(t, tools.DebianPackages{"/usr/share/fonts/opentype/inter": "fonts-inter"}.Install(t.Context()))
	}
	w := &world{browser: chromium.Start(t), Server: apiserver.New(t, apiserver.Options{})}
	t.Setenv("KUBECONFIG", rewrite(t, w.Kubeconfig, func(*clientcmdapi.Cluster) {}))
	w.page = serve(t)

	bare := w.open(t, w.page)
	bare.AwaitText("main", "no CephCluster", "Stowage is not installed", "stowage install --help", "No hosts to show")
	w.furnish(t)
	bare.AwaitText("#figures", "HEALTH_WARN", "47 of 48", "Disks 65", "4 of 4")
	bare.AwaitText("#operations", "Replace osd.32", "rebalance")
	bare.Go("about:blank")

	t.Run("draws the cluster", w.draws)
	t.Run("offers commands", w.offersCommands)
	t.Run("works by keyboard", w.worksByKeyboard)
	t.Run("fits a narrow window", w.fitsNarrowWindow)
	t.Run("asks for its key", w.asksForKey)
	t.Run("opens a browser without showing the key", w.opensBrowser)
	t.Run("is closed to another port", w.closedToAnotherPort)
	t.Run("does without rights", w.doesWithoutRights)
	t.Run("screenshots", w.screenshots)
	t.Run("follows a change, and keeps text as text", w.followsChange)
	t.Run("outlasts outages", w.outlastsOutages)
	t.Run("has 500 hosts", w.has500Hosts)
}

// page is a running `stowage ui`.
type page struct {
	url, key string
	stop     func()
}

// serve runs the command until the test ends.
func serve(t *testing.T, args ...string) *page {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	output, out := io.Pipe()
	var story strings.Builder
	exit := make(chan int, 1)
	go func() {
		defer out.Close()
		exit <- cli.Run(ctx, append([]string{"stowage", "ui"}, args...), nil, out, &story)
	}()
	p := &page{stop: sync.OnceFunc(func() {
		cancel()
		if code := <-exit; code != 0 {
			t.Errorf("stowage ui: exit %d\n%s", code, &story)
		}
	})}
	t.Cleanup(p.stop)
	_, err := fmt.Fscanf(bufio.NewReader(output), "Address %s\nKey %s\n", &p.url, &p.key)
	must(t, err)
	return p
}

func (w *world) open(t *testing.T, p *page) *chromium.Tab {
	t.Helper()
	tab := w.browser.Open(t, p.url+"#key="+p.key)
	tab.AwaitText("#link", "Live")
	return tab
}

// rewrite copies a kubeconfig, under the context "made-up".
func rewrite(t *testing.T, kubeconfig string, edit func(*clientcmdapi.Cluster)) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(kubeconfig)
	must(t, err)
	current := config.Contexts[config.CurrentContext]
	config.CurrentContext, config.Contexts = "made-up", map[string]*clientcmdapi.Context{"made-up": current}
	edit(config.Clusters[current.Cluster])
	path := t.TempDir() + "/kubeconfig"
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

// part selects the button of a disk, a core or a daemon.
func part(host, key string) string { return fmt.Sprintf("[data-focus='%s %s']", host, key) }

var hostsShown = chromium.All(".host", "e.dataset.host")

var must = expect.NoError
