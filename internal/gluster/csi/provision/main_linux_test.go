package provision_test

import (
	"testing"

	"github.com/stowage-dev/stowage/internal/gluster/csi/provision"
	"github.com/stowage-dev/stowage/test/accounts"
)

func TestMain(m *testing.M) {
	provision.AccountClient = accounts.Client
	provision.Main(m)
}
