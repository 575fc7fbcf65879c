package cmdenv

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/settings"
)

// Exit codes.
const (
	ExitFailed = 1
	ExitUsage  = 2
)

var errNoKubeconfig = errors.New("no kubeconfig found; give one with --kubeconfig or $KUBECONFIG")

// ExitError ends the program with a chosen code. With no Err it prints nothing.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// UsageError says that the command line itself is wrong.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Explain adds the next step to the failures that any command can meet.
func Explain(err error) string {
	if errors.Is(err, context.Canceled) {
		return "interrupted; whatever was already asked of the cluster goes on"
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		server := network.URL
		if address, err := url.Parse(server); err == nil {
			server = address.Host
		}
		return fmt.Sprintf("cannot reach the Kubernetes API server at %s: %v; check the network, --kubeconfig and --context", server, network.Err)
	}
	switch {
	case apierrors.IsUnauthorized(err):
		return "the Kubernetes API server did not accept your credentials; log in again, or check --kubeconfig and --context"
	case apierrors.IsForbidden(err):
		return err.Error() + "; ask an administrator for that permission, or use another --context"
	case missingGroup(err) == v1alpha1.GroupVersion.Group:
		return settings.ErrNotInstalled.Error()
	case missingGroup(err) == rook.GroupVersion.Group:
		return err.Error() + "; install Rook's resource definitions"
	}
	return err.Error()
}

// missingGroup is the API group that the server turned out not to have, if that is what err says.
func missingGroup(err error) string {
	if missing, ok := errors.AsType[*meta.NoKindMatchError](err); ok {
		return missing.GroupKind.Group
	}
	if missing, ok := errors.AsType[*meta.NoResourceMatchError](err); ok {
		return missing.PartialResource.Group
	}
	return ""
}
