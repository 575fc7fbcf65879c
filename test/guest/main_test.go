//go:build guest && linux

package guest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

// TestMain runs the tests only inside the guest. On the host it boots one, and hands over its flags.
func TestMain(m *testing.M) {
	if Inside() {
		if err := switchNUMADrives("unbind"); err != nil {
			fmt.Fprintln(os.Stderr, "guest:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	flag.Parse()
	var args []string
	for _, name := range []string{"test.run", "test.skip", "test.v", "test.timeout", "test.failfast"} {
		args = append(args, fmt.Sprintf("-%s=%s", name, flag.Lookup(name).Value))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code, err := Run(ctx, args, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		code = 1
	}
	os.Exit(code)
}
