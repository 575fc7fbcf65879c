package settings

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// StartLogging sends the logs of a role, and of its libraries, to w at the installed level.
func StartLogging(w io.Writer) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(cmp.Or(os.Getenv(LogLevelVariable), "info"))); err != nil {
		return fmt.Errorf("%s must be debug, info, warn or error: %w", LogLevelVariable, err)
	}
	handler := slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
	slog.SetDefault(slog.New(handler))
	ctrllog.SetLogger(logr.FromSlogHandler(handler))
	klog.SetLogger(logr.FromSlogHandler(handler))
	return nil
}
