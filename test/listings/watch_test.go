package listings

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/internal/ceph/inventory"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/test/rookpods"
)

func TestWatchPrintsEachChangeUntilInterrupted(t *testing.T) {
	create(t, rookpods.Node("first"))
	ctx, interrupt := context.WithTimeout(t.Context(), 2*time.Minute)
	defer interrupt()
	screen, stdout := io.Pipe()
	defer screen.Close()
	var stderr strings.Builder
	exit := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exit <- cli.Run(ctx, []string{"stowage", "--kubeconfig", server.Kubeconfig, "host", "ls", "--watch", "-o", "json"}, nil, stdout, &stderr)
	}()
	pages := json.NewDecoder(screen)
	next := func(want int) {
		t.Helper()
		var hosts []inventory.Host
		if err := pages.Decode(&hosts); err != nil || len(hosts) != want {
			t.Fatalf("the next page has %d hosts (%v), want %d", len(hosts), err, want)
		}
	}
	next(1)
	// A look passes with nothing new, and must print nothing.
	time.Sleep(3 * time.Second)
	create(t, rookpods.Node("second"))
	next(2)
	interrupt()
	if _, err := io.Copy(io.Discard, screen); err != nil {
		t.Fatal(err)
	}
	if code := <-exit; code != 0 || stderr.Len() > 0 {
		t.Errorf("Ctrl-C gave exit code %d and %q", code, stderr.String())
	}
}
