// Command rookstandin is the Rook stand-in's program. Its first argument picks the role.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/stowage-dev/stowage/test/rookstandin"
	"github.com/stowage-dev/stowage/test/rookstandin/provision"
)

func main() {
	ctrllog.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(signals.SetupSignalHandler(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		// Rook leaves its last error here, where the pod's status shows it.
		_ = os.WriteFile("/dev/termination-log", []byte(err.Error()), 0o600)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 2 && args[0] == "operator":
		return rookstandin.Run(ctx, rookstandin.Release(args[1]))
	case len(args) == 2 && args[0] == "provision":
		return prepare(ctx, args[1])
	case len(args) == 1 && args[0] == "activate":
		return provision.Activate(ctx, os.Getenv("ROOK_OSD_ID"), os.Getenv("ROOK_OSD_UUID"), os.Getenv("ROOK_BLOCK_PATH"))
	default:
		return errors.New("usage: rookstandin operator RELEASE | provision ORDER | activate")
	}
}

func prepare(ctx context.Context, text string) error {
	var order provision.Order
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	cfg, err := config.GetConfig()
	if err != nil {
		return err
	}
	c, err := client.New(cfg, client.Options{})
	if err != nil {
		return err
	}
	return provision.Prepare(ctx, provision.Mailbox{Client: c, Namespace: order.Namespace, Node: order.Node}, order)
}
