// Package chromium drives a real headless Chromium over the DevTools protocol.
package chromium

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/cdp"

	"github.com/stowage-dev/stowage/test/expect"
	"github.com/stowage-dev/stowage/test/tools"
)

// patience bounds every call and wait. It is long enough for a machine that is very busy.
const patience = 3 * time.Minute

// Browser is a running Chromium.
type Browser struct {
	client *cdp.Client

	mu sync.Mutex
	// complaints has each session's uncaught errors.
	complaints map[string][]string
}

// Start starts the chromium on the PATH for one test, installing Debian's if there is none.
func Start(t testing.TB) *Browser {
	t.Helper()
	must(t, tools.DebianPackages{"chromium": "chromium"}.Install(t.Context()))
	// Not t.TempDir: a helper process that outlives the browser by a moment would fail its removal, and so the test.
	profile, err := os.MkdirTemp("", "stowage-chromium")
	must(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--no-first-run", "--disable-gpu", "--disable-lcd-text", "--hide-scrollbars",
		"--disable-dev-shm-usage", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	// A pipe, unlike a port, is closed to other users, and the browser ends when it closes.
	theirIn, ourOut, err := os.Pipe()
	must(t, err)
	ourIn, theirOut, err := os.Pipe()
	must(t, err)
	command := exec.Command("chromium", append(args, "about:blank")...)
	command.ExtraFiles = []*os.File{theirIn, theirOut}
	must(t, command.Start())
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		_ = ourOut.Close()
		defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
		_, _, _ = command.Wait(), ourIn.Close(), os.RemoveAll(profile)
	})
	b := &Browser{client: cdp.New().Start(pipe{bufio.NewReader(ourIn), ourOut}), complaints: map[string][]string{}}
	go b.listen()
	return b
}

// listen keeps scripts' errors, and what the browser's security rules refuse a page.
func (b *Browser) listen() {
	for event := range b.client.Event() {
		if event.Method == "Runtime.exceptionThrown" || event.Method == "Log.entryAdded" && bytes.Contains(event.Params, []byte(`"source":"security"`)) {
			b.mu.Lock()
			b.complaints[event.SessionID] = append(b.complaints[event.SessionID], string(event.Params))
			b.mu.Unlock()
		}
	}
}

// params are those of a call. The protocol has hundreds of shapes, of which each is used once here.
type params map[string]any

func (b *Browser) call(session, method string, with params, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer, err := b.client.Call(ctx, session, method, with)
	if err == nil && result != nil {
		err = json.Unmarshal(answer, result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

// pipe carries messages that each end in a zero byte.
type pipe struct {
	in  *bufio.Reader
	out *os.File
}

func (p pipe) Send(message []byte) error {
	_, err := p.out.Write(append(message, 0))
	return err
}

func (p pipe) Read() ([]byte, error) {
	message, err := p.in.ReadBytes(0)
	return bytes.TrimSuffix(message, []byte{0}), err
}

var must = expect.NoError
