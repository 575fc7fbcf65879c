//go:build e2e && linux

package brick_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func TestNoDebugLogShowsThePassword(t *testing.T) {
	t.Parallel()
	s := spec(v1alpha1.PoolReplica3, 3)
	s.Options = map[string]string{"diagnostics.brick-log-level": "DEBUG", "diagnostics.client-log-level": "DEBUG"}
	pool := glustertest.NewPool(t, s)
	logFile := filepath.Join(os.TempDir(), pool.Object.Name+".log")
	ledger{}.write(t, pool.Mount(t, "--log-level=DEBUG", "--log-file="+logFile), 3)
	// A reload prints what changed, and a brick's return the handshake.
	pool.Volume.Spec.Options["network.ping-timeout"] = "11"
	pool.Publish(t)
	pool.Bricks[2].Stop()
	pool.Bricks[2].Start()
	pool.AwaitHealed(t)

	raw, err := os.ReadFile(logFile)
	must(t, err)
	var client bytes.Buffer
	_, err = volfile.Redact(&client).Write(raw)
	must(t, err)
	for name, log := range map[string]string{"client": client.String(), "brick": pool.Bricks[0].Log(), "returning brick": pool.Bricks[2].Log()} {
		if !strings.Contains(log, "] D [") {
			t.Errorf("the %s logged nothing at DEBUG", name)
		}
		for line := range strings.Lines(log) {
			if strings.Contains(line, pool.Credentials.Password()) {
				t.Errorf("the %s logged %s", name, line)
			}
		}
	}
}
