//go:build e2e && linux

package brick_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/brick"
	"github.com/stowage-dev/stowage/internal/gluster/credentials"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
	"github.com/stowage-dev/stowage/test/glustertest"
)

func cannotMount(t *testing.T, pool *glustertest.Pool, who string, files func(dir string) map[string][]byte) {
	t.Helper()
	dir, err := os.MkdirTemp("", "")
	must(t, err)
	for name, data := range files(dir) {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	if _, err := glustertest.TryMount(t, dir, pool.Object.Name); err == nil {
		t.Errorf("a client %s mounted the pool", who)
	}
}

func TestAMountNeedsThePassword(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewPool(t, spec(v1alpha1.PoolReplica2, 2))
	ledger{}.write(t, pool.Mount(t), 1)
	client := pool.Volume.Client("")
	cannotMount(t, pool, "without credentials", func(string) map[string][]byte {
		return map[string][]byte{volfile.ClientKey: regexp.MustCompile(`option (username|password) .*`).ReplaceAll(client, nil)}
	})
	cannotMount(t, pool, "with another password", func(string) map[string][]byte {
		return map[string][]byte{volfile.ClientKey: bytes.ReplaceAll(client, []byte(pool.Volume.Password), []byte("other"))}
	})
	cannotMount(t, pool, "that only says it has a certificate", func(string) map[string][]byte {
		return map[string][]byte{volfile.ClientKey: regexp.MustCompile(`option password .*`).ReplaceAll(client, []byte("option ssl-name client"))}
	})
	cannotMount(t, pool, "that asks for a translator below the export", func(string) map[string][]byte {
		inner := regexp.MustCompile(`option remote-subvolume .*`).ReplaceAll(client, []byte("option remote-subvolume "+pool.Object.Name+"-posix"))
		return map[string][]byte{volfile.ClientKey: bytes.ReplaceAll(inner, []byte(pool.Volume.Password), []byte("other"))}
	})
	if log := pool.Bricks[0].Log(); strings.Contains(log, pool.Volume.Password) || !strings.Contains(log, "password (hidden)") {
		t.Errorf("the brick's log does not hide the password:\n%s", log)
	}
}

func withTLS(s v1alpha1.StoragePoolSpec) v1alpha1.StoragePoolSpec {
	s.TLS = true
	return s
}

func TestAMountOverTLSNeedsThePoolsCertificate(t *testing.T) {
	t.Parallel()
	pool := glustertest.NewBlankPool(t, withTLS(spec(v1alpha1.PoolReplica1, 1)))
	// Whether a client uses TLS depends on the port.
	pool.Volume.Endpoints[0], pool.Bricks[0].Config.Port = volfile.Endpoint{Address: "127.0.0.1", Port: brick.Port}, brick.Port
	pool.Publish(t)
	pool.Start(t)
	ledger{}.write(t, pool.Mount(t), 1)
	cannotMount(t, pool, "without TLS", func(string) map[string][]byte {
		plain := pool.Volume
		plain.Spec.TLS = false
		return map[string][]byte{volfile.ClientKey: plain.Client("")}
	})
	cannotMount(t, pool, "with another pool's certificate", func(dir string) map[string][]byte {
		other := credentials.Set{}
		must(t, other.Complete(true, time.Now()))
		files := other.Files(volfile.ClientCommonName)
		files[volfile.AuthorityKey] = pool.Credentials.Files(volfile.ClientCommonName)[volfile.AuthorityKey]
		files[volfile.ClientKey] = pool.Volume.Client(dir)
		return files
	})
}

func TestRunningProcessesUseRenewedCertificates(t *testing.T) {
	t.Parallel()
	const life, left = 365 * 24 * time.Hour, 20 * time.Second
	pool, files := glustertest.NewBlankPool(t, withTLS(spec(v1alpha1.PoolReplica3, 3))), ledger{}
	pool.Credentials = credentials.Set{}
	must(t, pool.Credentials.Complete(true, time.Now().Add(left-life)))
	expiry, _ := pool.Credentials.Expiry()
	pool.Publish(t)
	pool.Start(t)
	dir := pool.Mount(t)
	files.write(t, dir, 3)

	must(t, pool.Credentials.Complete(true, time.Now()))
	pool.Publish(t)
	time.Sleep(time.Until(expiry.Add(time.Second)))

	// The old mount and the old heal daemons must connect anew, and the old servers accept.
	pool.Bricks[0].Stop()
	files.write(t, dir, 3)
	pool.Bricks[0].Start()
	pool.AwaitHealed(t)
	files.check(t, pool.Bricks[0].Root)
	files.check(t, pool.Mount(t))
	pool.Bricks[1].Stop()
	glustertest.Eventually(t, "the old mount to write through the restarted brick", func() bool { return files.try(dir, "last") == nil })

	client := pool.Credentials.Files(volfile.ClientCommonName)
	own, err := tls.X509KeyPair(client[volfile.CertificateKey], client[volfile.PrivateKeyKey])
	must(t, err)
	conn, err := tls.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", pool.Bricks[2].Config.Port), &tls.Config{Certificates: []tls.Certificate{own}, InsecureSkipVerify: true})
	must(t, err)
	defer conn.Close()
	if served := conn.ConnectionState().PeerCertificates[0].NotAfter; !served.After(expiry) {
		t.Errorf("a brick that never stopped still serves the certificate that ended at %s", served)
	}
}
