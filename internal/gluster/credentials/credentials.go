// Package credentials makes and renews what admits a process to a pool: a password, or certificates.
package credentials

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const (
	day = 24 * time.Hour
	// The authority outlives any cluster, because replacing it would cut off every mount.
	authorityLife = 100 * 365 * day
	leafLife      = 365 * day
	renewBefore   = 120 * day
	// clockSkew lets a node whose clock is behind accept a new certificate.
	clockSkew = day

	orderKey  = "order-key"
	authority = "ca"
)

// PasswordKey is the password's in the Secret, for a pod that is given nothing else of it.
const PasswordKey = "password"

// Set is the data of a pool's credentials Secret, which no pod mounts.
type Set map[string][]byte

// Complete adds what is missing, and renews the certificates that end soon.
func (s Set) Complete(withTLS bool, now time.Time) error {
	for _, key := range []string{PasswordKey, orderKey} {
		if len(s[key]) == 0 {
			s[key] = []byte(rand.Text())
		}
	}
	if !withTLS {
		return nil
	}
	if len(s[authority+".crt"]) == 0 {
		if err := s.makeAuthority(now); err != nil {
			return err
		}
	}
	signer, err := s.pair(authority)
	if err != nil {
		return fmt.Errorf("read the pool's certificate authority: %w", err)
	}
	for _, name := range []string{volfile.BrickCommonName, volfile.ClientCommonName} {
		if err := s.renew(name, signer, now); err != nil {
			return fmt.Errorf("issue the %s certificate: %w", name, err)
		}
	}
	return nil
}

// Password admits a client to a pool without TLS.
func (s Set) Password() string { return string(s[PasswordKey]) }

// OrderKey signs the operator's orders to bricks.
func (s Set) OrderKey() string { return string(s[orderKey]) }

// Files returns the certificate, key and authority for one common name, or nothing without TLS.
func (s Set) Files(name string) map[string][]byte {
	if len(s[name+".crt"]) == 0 {
		return map[string][]byte{}
	}
	return map[string][]byte{volfile.CertificateKey: s[name+".crt"], volfile.PrivateKeyKey: s[name+".key"], volfile.AuthorityKey: s[authority+".crt"]}
}

// Expiry is when the clients' certificate ends, if there is one.
func (s Set) Expiry() (time.Time, bool) {
	pair, err := s.pair(volfile.ClientCommonName)
	if err != nil {
		return time.Time{}, false
	}
	return pair.Leaf.NotAfter, true
}

func (s Set) pair(name string) (tls.Certificate, error) {
	return tls.X509KeyPair(s[name+".crt"], s[name+".key"])
}

func (s Set) makeAuthority(now time.Time) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Stowage pool"}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	return s.issue(authority, template, key, tls.Certificate{Leaf: template, PrivateKey: key})
}

// renew keeps the key, so that a process that reads the two files during an update gets a pair.
func (s Set) renew(name string, signer tls.Certificate, now time.Time) error {
	old, err := s.pair(name)
	if err == nil && old.Leaf.CheckSignatureFrom(signer.Leaf) == nil && now.Add(renewBefore).Before(old.Leaf.NotAfter) {
		return nil
	}
	key, ok := old.PrivateKey.(*ecdsa.PrivateKey)
	if !ok {
		if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return err
		}
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-clockSkew), NotAfter: now.Add(leafLife),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if name == volfile.BrickCommonName {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	return s.issue(name, template, key, signer)
}

func (s Set) issue(name string, template *x509.Certificate, key *ecdsa.PrivateKey, signer tls.Certificate) error {
	certificate, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	s[name+".crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	s[name+".key"] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})
	return nil
}
