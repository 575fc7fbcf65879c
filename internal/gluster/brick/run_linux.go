package brick

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// Run is the brick role.
func Run(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet("brick", pflag.ContinueOnError)
	secretDir := flags.String("secret-dir", volfile.SecretDir, "where the brick's Secret is mounted")
	if err := flags.Parse(args); err != nil {
		return err
	}
	config, err := loadConfig(*secretDir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ":"+strconv.Itoa(config.ControlPort))
	if err != nil {
		return err
	}
	s := newSupervisor(config, *secretDir)
	server := &http.Server{Handler: s.desk.handler(), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // it ends when closed
	go s.followHeals(ctx, config.Stamp)
	return s.run(ctx)
}
