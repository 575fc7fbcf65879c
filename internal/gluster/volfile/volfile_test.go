package volfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/clitest"
)

// Running bricks and mounts reload a volfile that changes, and names in it are on disk. Think before -update.
func TestGraphsStayTheSame(t *testing.T) {
	for name, spec := range map[string]v1alpha1.StoragePoolSpec{
		"replica1":     {Type: v1alpha1.PoolReplica1, Bricks: make([]v1alpha1.Brick, 2), Options: map[string]string{"performance.write-behind": "off", "storage.reserve": "5"}},
		"tiebreaker":   {Type: v1alpha1.PoolReplica2, Bricks: make([]v1alpha1.Brick, 2), Tiebreaker: &v1alpha1.Tiebreaker{}},
		"arbiter":      {Type: v1alpha1.PoolArbiter, Bricks: make([]v1alpha1.Brick, 6)},
		"disperse-tls": {Type: v1alpha1.PoolDisperse, Bricks: make([]v1alpha1.Brick, 3), Disperse: &v1alpha1.Disperse{Data: 2, Redundancy: 1}, TLS: true},
	} {
		volume := volfile.Volume{Name: "p", ID: "83878c91-1713-3890-2e0f-e0fb97a8c47a", Spec: spec, Password: "secret", Endpoints: map[int]volfile.Endpoint{}}
		for index := volfile.Tiebreaker; index < len(spec.Bricks); index++ {
			volume.Endpoints[index] = volfile.Endpoint{Address: fmt.Sprintf("10.0.0.%d", 10+index), Port: 24009}
		}
		last := len(spec.Bricks) - 1
		if spec.Tiebreaker != nil {
			last = volfile.Tiebreaker
		}
		text := fmt.Sprintf("# client\n%s\n# last brick\n%s", volume.Client(volfile.SecretDir), volume.Brick(last, "/storage/data/brick", volfile.SecretDir))
		if spec.SetSize() > 1 {
			text += fmt.Sprintf("\n# last heal daemon\n%s", volume.Heal(spec.Sets()-1, volfile.SecretDir))
		}
		clitest.Golden(t, name+".vol", text)
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for _, c := range [][3]string{
		{"network.ping-timeot", "5", `did you mean "network.ping-timeout"`},
		{"network.ping-timeout", "0", "from 2 to 300"},
		{"network.ping-timeout", "010", "whole number"},
		{"network.ping-timeout", "5\nend-volume", "whole number"},
		{"performance.quick-read", "", "on, off"},
	} {
		if err := volfile.CheckOptions(map[string]string{c[0]: c[1]}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s=%q: error %v, want %q in it", c[0], c[1], err, c[2])
		}
	}
}

func TestThePasswordIsHiddenHoweverTheLogIsCut(t *testing.T) {
	const log = "  3: option password SECRET\n  4: option auth.login.stowage.password SECRET\nwrong password for user\n"
	for cut := range len(log) {
		var got strings.Builder
		w := volfile.Redact(&got)
		fmt.Fprint(w, log[:cut])
		fmt.Fprint(w, log[cut:])
		if want := strings.ReplaceAll(log, "SECRET", "(hidden)"); got.String() != want {
			t.Fatalf("cut at %d: %q", cut, got.String())
		}
	}
}

func TestAnExternalMountNamesEveryHost(t *testing.T) {
	dir := t.TempDir()
	external := `{"hosts":["a","b"],"port":24007,"volume":"theirs","mountOptions":["acl","log-level=ERROR"]}`
	if err := os.WriteFile(filepath.Join(dir, volfile.ExternalKey), []byte(external), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := volfile.MountArgs(dir, "ours")
	want := []string{"--volfile-id=theirs", "--volfile-server-port=24007", "--volfile-server=a", "--volfile-server=b", "--acl", "--log-level=ERROR"}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
