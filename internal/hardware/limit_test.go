package hardware

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestDisksPastTheLimitAreReportedOnce(t *testing.T) {
	var logged strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	var s Scanner
	for _, count := range []int{maxDisks, maxDisks + 2, maxDisks + 2} {
		if kept := len(s.limit(make([]v1alpha1.Disk, count))); kept != maxDisks {
			t.Errorf("%d of %d disks are kept", kept, count)
		}
	}
	if text := logged.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, "leftOut=2") {
		t.Errorf("the log has %q", text)
	}
}
