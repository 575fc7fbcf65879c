package brick

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

const pingPatience = 10 * time.Second

// pingCall is Gluster's ping as one ONC RPC record: its length, a call id, "call",
// RPC version 2, the dump program, its version, the procedure, and no credentials.
var pingCall = [11]uint32{1<<31 | 40, 1, 0, 2, 123451501, 1, 2}

// pinger asks the brick's server for a sign of life. An open port is none: a frozen process has one too.
type pinger struct {
	config    Config
	secretDir string
	// conn is kept, because the server logs each connection that ends.
	conn net.Conn
}

func (p *pinger) ping(ctx context.Context) error {
	err := p.exchange(ctx)
	if err != nil && p.conn != nil {
		_ = p.conn.Close()
		p.conn = nil
	}
	return err
}

func (p *pinger) exchange(ctx context.Context) error {
	if p.conn == nil {
		if err := p.connect(ctx); err != nil {
			return err
		}
	}
	if err := p.conn.SetDeadline(time.Now().Add(pingPatience)); err != nil {
		return err
	}
	if err := binary.Write(p.conn, binary.BigEndian, pingCall); err != nil {
		return err
	}
	var header uint32
	if err := binary.Read(p.conn, binary.BigEndian, &header); err != nil {
		return err
	}
	return binary.Read(p.conn, binary.BigEndian, make([]byte, uint16(header)))
}

func (p *pinger) connect(ctx context.Context) error {
	conn, err := (&net.Dialer{Timeout: pingPatience}).DialContext(ctx, "tcp", net.JoinHostPort("localhost", strconv.Itoa(p.config.Port)))
	if err != nil {
		return err
	}
	p.conn = conn
	if !p.config.TLS {
		return nil
	}
	own, err := tls.LoadX509KeyPair(filepath.Join(p.secretDir, volfile.CertificateKey), filepath.Join(p.secretDir, volfile.PrivateKeyKey))
	p.conn = tls.Client(conn, &tls.Config{Certificates: []tls.Certificate{own}, InsecureSkipVerify: true}) //nolint:gosec // the peer is our own child, and is told nothing
	return err
}
