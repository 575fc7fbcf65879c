package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/internal/bundle/redact"
)

func TestSecretsThatAreKnownByTheirNames(t *testing.T) {
	for _, text := range []string{
		"password=XXX", "PASSWORD: XXX\r\n", "\tkey = XXX", "rgw keystone admin password = two XXX", `token="a \" XXX"`,
		`{"cephx_secret": "XXX", "dmcrypt_key":"XXX"}`, `msg="got {\"secret_key\":\"a XXX\"}"`, `{'access_key': b'XXX'}`, `"keys": ["a", "XXX"]`,
		"lv_tags ceph.cephx_lockbox_secret=XXX,ceph.osd_id=0", "--secret-key XXX", "--key=XXX", `['--client-secret', 'XXX']`,
		"ceph config set client.rgw rgw_ldap_secret XXX", "ceph config-key set dm-crypt/osd/1/luks XXX",
		`cmd=[{"prefix":"config-key set","key":"dm-crypt/osd/1/luks","val":"XXX"}]`, `{"prefix":"config set","name":"x_password","value":"XXX"}`,
		"  9:     option auth.login.stowage.password XXX", "option transport.socket.password XXX",
		`reducing user "u" keypairs to [{u XXX XXX    <nil>} {u XXX XXX    <nil>}]`, `created key "XXX" for user "u"`, `removed key "XXX" from user "u"`,
		"Authorization: Basic XXX", "sent Bearer XXX", "amqp://user:XXX@host/", "redis://:p/XXX@host", "GET /o?X-Amz-Signature=XXX",
		"got eyJhbGciOiJub25lIn0.eyJXXX.XXX.", "hvs.XXXaaaaaaaaaaaaaaaaaaaaaaaa",
		"-----BEGIN EC PRIVATE KEY-----\nXXX\n-----END EC PRIVATE KEY-----", "-----BEGIN PRIVATE KEY-----\nXXX", "XXX==\n-----END RSA PRIVATE KEY-----\n",
	} {
		if got := redact.Text(text); strings.Contains(got, "XXX") {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestKeysAreKnownByTheirShapesAlone(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	encode := func(head string, n int) string {
		tail := make([]byte, n)
		_, _ = random.Read(tail) // it cannot fail
		return base64.StdEncoding.EncodeToString(append([]byte(head), tail...))
	}
	for range 1000 {
		password := make([]byte, 26)
		for i := range password {
			password[i] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[random.Uint64()%32]
		}
		// Ceph's two kinds of key, dm-crypt's, and a pool's password.
		for _, secret := range []string{encode("\x01\x00", 26), encode("\x02\x00", 42), encode("", 128), string(password)} {
			if got := redact.Text("stdout: " + secret + " ok"); got != "stdout: (hidden) ok" {
				t.Fatalf("%s became %q", secret, got)
			}
		}
	}
}

func TestWhatSupportNeedsStays(t *testing.T) {
	for _, text := range []string{
		"osd.7 is not safe to destroy: 14 PGs still moving\n\n",
		`secret "rook-ceph-mon" not found`, "--keyring /var/lib/ceph/osd/ceph-0/keyring --key-file -", "secretName: pool-a-client", "has a signature: xfs",
		"/dev/disk/by-id/ata-ST4000NM0035-1V4107_ZC11ABCD is naa.5000c500a1b2c3d4", "http://10.0.0.1:8080/healthz",
		"fsid 6e908def-1174-45e2-a9c4-145dba26bdda", "image@sha256:" + strings.Repeat("0123456789abcdef", 4),
		"/var/lib/kubelet/plugins/kubernetes/csi/pool/globalmount", "removeOSDsIfOutAndSafeToRemove is true",
	} {
		if got := redact.Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestObjects(t *testing.T) {
	for given, want := range map[string]string{
		`{"env":[{"name":"A","value":"x"},{"name":"B","valueFrom":{"secretKeyRef":{"key":"k","name":"s"}}}]}`:   `{"env":[{"name":"A","value":"(hidden)"},{"name":"B","valueFrom":{"secretKeyRef":{"key":"k","name":"s"}}}]}`,
		`{"tolerations":[{"key":"k","value":"v"}],"topologyKey":"t","volumes":[{"secret":{"secretName":"s"}}]}`: "",
		`{"automountServiceAccountToken":false}`:                                                                  "",
		`{"credentials":{"pin":1234,"user":["x"]},"managedFields":[]}`:                                            `{"credentials":{"pin":"(hidden)","user":["(hidden)"]}}`,
		`{"annotations":{"evil.io/rook.io/a":"x","mgr":{"a":"x"},"osd.rook.io/replace":"y","x/last-applied":""}}`: `{"annotations":{"evil.io/rook.io/a":"(hidden)","mgr":{"a":"(hidden)"},"osd.rook.io/replace":"y"}}`,
	} {
		var tree any
		if err := json.Unmarshal([]byte(given), &tree); err != nil {
			t.Fatal(err)
		}
		if want == "" {
			want = given
		}
		if got, err := json.Marshal(redact.Value(tree)); err != nil || string(got) != want {
			t.Errorf("got  %s\nwant %s (%v)", got, want, err)
		}
	}
}
