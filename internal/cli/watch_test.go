package cli_test

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
)

func TestAWatchOutlastsAnOutageButNoOtherError(t *testing.T) {
	refused := &url.Error{Op: "Get", URL: "https://api.example.test/api", Err: syscall.ECONNREFUSED}
	gone := errors.New("no such pool")
	watch := func(answers ...error) (out, story string, err error) {
		synctest.Test(t, func(t *testing.T) {
			var stdout, stderr strings.Builder
			err = cmdenv.New(nil, &stdout, &stderr).List(t.Context(), cmdenv.Listing{Watch: true}, func(_ context.Context, w io.Writer) error {
				answer := answers[0]
				answers = answers[1:]
				_, _ = io.WriteString(w, "page\n")
				return answer
			})
			out, story = stdout.String(), stderr.String()
		})
		return out, story, err
	}
	out, story, err := watch(nil, refused, apierrors.NewServiceUnavailable("starting"), nil, gone)
	if out != "page\n" || !errors.Is(err, gone) || strings.Count(story, "still watching") != 1 || !strings.HasSuffix(story, "answers again.\n") {
		t.Errorf("got %q, %q and %v", out, story, err)
	}
	if _, _, err := watch(refused); !errors.Is(err, refused) {
		t.Errorf("a watch that never began ended with %v", err)
	}
}
