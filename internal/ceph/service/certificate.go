package service

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

const (
	// certificateKey is where Rook looks in an Opaque Secret.
	certificateKey = "cert"
	// fingerprintBytes of a certificate's hash end the name of its Secret.
	fingerprintBytes = 5
)

func certificatePrefix(store *unstructured.Unstructured) string {
	return "stowage-rgw-" + store.GetName() + "-"
}

func isOurCertificate(store *unstructured.Unstructured, secret string) bool {
	fingerprint, ours := strings.CutPrefix(secret, certificatePrefix(store))
	return ours && len(fingerprint) == 2*fingerprintBytes
}

// certificateSecret is named after the public half of the certificate. So a new
// one shows in a diff, and makes Rook restart the gateways, which read it only once.
func certificateSecret(store *unstructured.Unstructured, certificate spec.Certificate) (*corev1.Secret, error) {
	pem := []byte(certificate.Whole + strings.Join(certificate.Lines, "\n"))
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		return nil, fmt.Errorf("rgw_frontend_ssl_certificate must hold a certificate and its private key, in PEM: %w", err)
	}
	hash := sha256.Sum256(bytes.Join(pair.Certificate, nil))
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: store.GetNamespace(), Name: fmt.Sprintf("%s%x", certificatePrefix(store), hash[:fingerprintBytes])},
		Data:       map[string][]byte{certificateKey: pem},
	}, nil
}

// storeCertificate writes a store's Secret. Once the store exists it owns the Secret, and takes it along when it goes.
func storeCertificate(ctx context.Context, c client.Writer, store *unstructured.Unstructured, certificate spec.Certificate, opts ...client.ApplyOption) error {
	secret, err := certificateSecret(store, certificate)
	if err != nil || secret.Name != certificateRef.text(store) {
		return err
	}
	applied := corev1apply.Secret(secret.Name, secret.Namespace).WithType(corev1.SecretTypeOpaque).WithData(secret.Data)
	if store.GetUID() != "" {
		applied.WithOwnerReferences(metav1apply.OwnerReference().
			WithAPIVersion(store.GetAPIVersion()).WithKind(store.GetKind()).WithName(store.GetName()).WithUID(store.GetUID()))
	}
	if err := c.Apply(ctx, applied, append(opts, client.ForceOwnership)...); err != nil {
		return fmt.Errorf("store the certificate in Secret %s: %w", secret.Name, err)
	}
	return nil
}
