package rookstandin

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stowage-dev/stowage/test/rookstandin/cephcli"
)

const (
	identitySecret = "rook-ceph-mon"
	monHostSecret  = "rook-ceph-config"
	secretType     = "kubernetes.io/rook"

	adminKeyring = `[client.admin]
key = %s
caps mds = "allow *"
caps mgr = "allow *"
caps mon = "allow *"
caps osd = "allow *"
`
	monKeyring = `[mon.]
key = %s
caps mon = "allow *"
`
)

// newKey returns a cephx key: its type (AES), its time of making, its length and its bytes.
func newKey() string {
	secret := make([]byte, 16)
	_, _ = rand.Read(secret) // It never fails.
	key := binary.LittleEndian.AppendUint16(nil, 1)
	key = binary.LittleEndian.AppendUint64(key, uint64(time.Now().Unix()))
	key = binary.LittleEndian.AppendUint16(key, uint16(len(secret)))
	return base64.StdEncoding.EncodeToString(append(key, secret...))
}

// createIdentity makes the cluster's fsid and first keys, once.
func (c *cluster) createIdentity(ctx context.Context) error {
	identity := &corev1.Secret{ObjectMeta: c.meta(identitySecret, nil), Type: secretType, StringData: map[string]string{
		"fsid": string(uuid.NewUUID()), "ceph-username": "client.admin", "ceph-secret": newKey(), "mon-secret": newKey(),
	}}
	if err := client.IgnoreAlreadyExists(c.Create(ctx, identity)); err != nil {
		return err
	}
	if err := c.Get(ctx, client.ObjectKeyFromObject(identity), identity); err != nil {
		return err
	}
	admin := fmt.Sprintf(adminKeyring, identity.Data["ceph-secret"])
	return errors.Join(
		c.putSecret(ctx, "rook-ceph-admin-keyring", map[string][]byte{"keyring": []byte(admin)}),
		c.putSecret(ctx, "rook-ceph-mons-keyring", map[string][]byte{"keyring": fmt.Appendf(nil, monKeyring+"%s", identity.Data["mon-secret"], admin)}),
	)
}

func (c *cluster) putSecret(ctx context.Context, name string, data map[string][]byte) error {
	secret := &corev1.Secret{ObjectMeta: c.meta(name, nil), Type: secretType}
	_, err := controllerutil.CreateOrUpdate(ctx, c, secret, func() error {
		secret.Data = data
		return nil
	})
	return err
}

// connect reads the cluster's fsid and how to reach it.
func (c *cluster) connect(ctx context.Context) (err error) {
	c.fsid, c.ceph, err = connect(ctx, c, c.namespace())
	return err
}

func connect(ctx context.Context, c client.Reader, namespace string) (fsid string, ceph cephcli.Admin, err error) {
	var identity, mons corev1.Secret
	err = errors.Join(
		c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: identitySecret}, &identity),
		c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: monHostSecret}, &mons),
	)
	return string(identity.Data["fsid"]), cephcli.Admin{MonHost: string(mons.Data["mon_host"]), Key: string(identity.Data["ceph-secret"])}, err
}
