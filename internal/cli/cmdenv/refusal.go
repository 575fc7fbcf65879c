package cmdenv

import (
	"errors"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stowage-dev/stowage/internal/cli/output"
)

// Refusal turns the schema's refusal of a subject into a line for each fault. Other errors stay as they are.
func Refusal(subject string, err error) error {
	status, ok := err.(apierrors.APIStatus)
	if !ok || !apierrors.IsInvalid(err) || status.Status().Details == nil {
		return err
	}
	text := subject + " is refused:"
	for _, cause := range status.Status().Details.Causes {
		if message := schemaNoise.ReplaceAllString(cause.Message, ""); message != "" {
			text += "\n  " + output.Join(": ", strings.TrimPrefix(cause.Field, "<nil>"), message)
		}
	}
	return errors.New(text)
}

var schemaNoise = regexp.MustCompile(`^Invalid value: (("(object|array|null)"|null|[{\[].*[}\]]): )?(some validation rules were not checked.*)?`)
