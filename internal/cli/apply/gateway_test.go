package apply_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
)

// certificate returns a new certificate with its key, and a part of the key's text.
func (c cluster) certificate() (text, secret string) {
	public, private, err := ed25519.GenerateKey(nil)
	c.must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	c.must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	c.must(err)
	text = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return text, base64.StdEncoding.EncodeToString(key)[30:]
}

func gatewaySpec(certificate string) string {
	return fmt.Sprintf("{service_type: rgw, service_id: s3, ssl: true, rgw_frontend_ssl_certificate: %q}", certificate)
}

func (c cluster) secretOf(store string) *corev1.Secret {
	name, _, _ := unstructured.NestedString(c.get(rook.KindObjectStore, store).Object, "spec", "gateway", "sslCertificateRef")
	secret := &corev1.Secret{}
	c.must(c.client.Get(c.t.Context(), client.ObjectKey{Namespace: c.Namespace, Name: name}, secret))
	return secret
}

func TestCertificateGoesOnlyIntoASecret(t *testing.T) {
	c := newCluster(t)
	text, key := c.certificate()
	user := c.with(gatewaySpec(text))
	unchanged := c.frozen()
	seen := fmt.Sprint(user.Run(t, "diff", "-f", "-"), user.OK(t, "apply", "-f", "-", "--dry-run", "-o", "yaml"))
	broken := c.with(gatewaySpec(strings.ReplaceAll(text, "CERTIFICATE", "DAMAGED"))).Run(t, "apply", "-f", "-")
	broken.Fails(t, 1, "must hold a certificate and its private key")
	unchanged()

	seen += fmt.Sprint(broken, user.OK(t, "apply", "-f", "-"), c.get(rook.KindObjectStore, "s3"), c.export())
	first := c.secretOf("s3")
	if seen += first.ObjectMeta.String(); strings.Contains(seen, key) {
		t.Errorf("the key shows in:\n%s", seen)
	}
	if string(first.Data["cert"]) != text || len(first.OwnerReferences) != 1 {
		t.Errorf("the Secret lacks the certificate, or its owner: %v", first.ObjectMeta)
	}
	c.has(rook.KindObjectStore, "s3", "spec.gateway.securePort", "443", "spec.gateway.port", "null")

	unchanged = c.frozen()
	contains(t, user.OK(t, "apply", "-f", "-").Stdout, "no change")
	c.prints("rgw.s3: no change", "apply", "rgw", "s3", "--ssl")
	unchanged()

	renewed, _ := c.certificate()
	file := filepath.Join(t.TempDir(), "s3.pem")
	c.must(os.WriteFile(file, []byte("\ufeff"+renewed), 0o600)) // as Notepad saves it
	c.prints("rgw.s3: updated", "apply", "rgw", "s3", "--ssl", "--ssl-certificate", file)
	if string(c.secretOf("s3").Data["cert"]) != renewed {
		t.Error("the store does not use the new certificate")
	}

	contains(t, c.prints("rgw.s3: updated", "apply", "rgw", "s3").Stderr, "stops serving TLS")
	c.has(rook.KindObjectStore, "s3", "spec.gateway.port", "80", "spec.gateway.securePort", "null", "spec.gateway.sslCertificateRef", "null")
}

func TestZone(t *testing.T) {
	c := newCluster(t)
	contains(t, c.OK(t, "apply", "rgw", "early", "--realm", "gold", "--zone", "east").Stderr, "only once the CephObjectZone east exists")
	c.has(rook.KindObjectStore, "early", "spec.zone.name", "east", "spec.dataPool", "null")
	c.exportIsNoChange("rgw_realm: gold")

	c.create(rook.KindObjectZone, "east", "spec: {zoneGroup: europe}")
	c.create(rook.KindObjectZoneGroup, "europe", "spec: {realm: gold}")
	c.Run(t, "apply", "rgw", "late", "--realm", "silver", "--zone", "east").Fails(t, 1, `in realm "gold", not "silver"`)
	c.Run(t, "apply", "rgw", "late", "--realm", "gold", "--zonegroup", "asia", "--zone", "east").Fails(t, 1, "rgw_zonegroup")
	c.prints("rgw.late: created", "apply", "rgw", "late", "--realm", "gold", "--zone", "east")
	c.exportIsNoChange("rgw_zonegroup: europe")
	c.Run(t, "rm", "rgw.late", "--delete-data", "--yes").Fails(t, 1, "defines no pools")
}
