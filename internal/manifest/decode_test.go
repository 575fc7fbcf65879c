package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/manifest"
)

func TestAMisspeltFieldOfEachKindDrawsAHint(t *testing.T) {
	for meant, object := range map[string]any{
		"exclusive": &v1alpha1.CoreLayout{}, "reclaimPolicy": &v1alpha1.StoragePool{}, "dataDevices": &v1alpha1.DriveGroup{},
	} {
		err := manifest.Document{JSON: fmt.Appendf(nil, `{"kind": "Some", "spec": {%q: 1}}`, meant[1:])}.Decode(object)
		if err == nil || !strings.HasPrefix(err.Error(), "Some: unknown field") || !strings.Contains(err.Error(), meant) {
			t.Errorf("for %s, got %v", meant, err)
		}
	}
}
