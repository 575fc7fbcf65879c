package service

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

const (
	plainPort          field = "spec.gateway.port"
	securePort         field = "spec.gateway.securePort"
	certificateRef     field = "spec.gateway.sslCertificateRef"
	serviceAnnotations field = "spec.gateway.service.annotations"
	zoneName           field = "spec.zone.name"

	// realmAnnotation holds a gateway's realm for as long as no CephObjectZone says it.
	realmAnnotation = "stowage.dev/realm"
	// servingCertificate has OpenShift make a certificate.
	servingCertificate = "service.beta.openshift.io/serving-cert-secret-name"
)

// zone says where a CephObjectZone belongs. Its fields are empty as far as Rook's objects are missing.
type zone struct {
	group, realm string
}

func readZone(ctx context.Context, c client.Reader, namespace, name string) (z zone, err error) {
	parent := func(kind rook.Kind, name string, link field) (string, error) {
		if name == "" {
			return "", nil
		}
		object := kind.New(namespace, name)
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err != nil && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) {
			return "", fmt.Errorf("read %s %s: %w", kind, name, err)
		}
		return link.text(object), nil
	}
	if z.group, err = parent(rook.KindObjectZone, name, "spec.zoneGroup"); err == nil {
		z.realm, err = parent(rook.KindObjectZoneGroup, z.group, "spec.realm")
	}
	return z, err
}

func hasCertificate(store *unstructured.Unstructured) bool {
	annotations, _ := serviceAnnotations.get(store).(map[string]any)
	return certificateRef.text(store) != "" || annotations[servingCertificate] != nil
}

func servesTLS(store *unstructured.Unstructured) bool {
	return securePort.number(store) != 0 && hasCertificate(store)
}

func gatewayPorts(store *unstructured.Unstructured) []int {
	var ports []int
	if port := plainPort.number(store); port != 0 {
		ports = append(ports, port)
	}
	if servesTLS(store) {
		ports = append(ports, securePort.number(store))
	}
	return ports
}

// gatewayOf reads a store's port and zone. Its certificate stays in the Secret.
func gatewayOf(store *unstructured.Unstructured, z zone) spec.RGW {
	gateway := spec.RGW{FrontendPort: int32(plainPort.number(store))}
	if servesTLS(store) {
		gateway.SSL, gateway.FrontendPort = true, int32(securePort.number(store))
	}
	if z.realm == "" {
		z.realm = store.GetAnnotations()[realmAnnotation]
	}
	// Ceph takes no zone without its realm.
	if name := zoneName.text(store); name != "" && z.realm != "" {
		gateway.Zone, gateway.Zonegroup, gateway.Realm = name, z.group, z.realm
	}
	return gateway
}

func (p *planner) gateway() error {
	had := gatewayOf(p.object, p.zone)
	if err := p.joinZone(had); err != nil {
		return err
	}
	want, store := p.Spec.RGW, p.object
	if !want.SSL {
		if had.SSL {
			p.warnf("the spec has no ssl, so the gateway stops serving TLS")
			securePort.remove(store)
			if isOurCertificate(store, certificateRef.text(store)) {
				certificateRef.remove(store)
			}
		}
		if p.isNew || had.SSL || had.Port() != want.Port() {
			plainPort.set(store, int64(want.Port()))
		}
		return nil
	}
	if !want.Certificate.IsZero() {
		secret, err := certificateSecret(store, want.Certificate)
		if err != nil {
			return err
		}
		certificateRef.set(store, secret.Name)
	}
	if !hasCertificate(store) {
		return errors.New("ssl needs a certificate; give its PEM text and key as rgw_frontend_ssl_certificate, or with --ssl-certificate FILE")
	}
	securePort.set(store, int64(want.Port()))
	// A spec has one port, but a store that serves both goes on doing so.
	if !had.SSL || plainPort.number(store) == int(want.Port()) {
		plainPort.remove(store)
	}
	return nil
}

func (p *planner) joinZone(had spec.RGW) error {
	want := p.Spec.RGW
	switch {
	case !p.isNew && (want.Zone != had.Zone || want.Realm != had.Realm):
		return fmt.Errorf("rgw_zone and rgw_realm cannot change, because the data stays in the zone's pools: %s has zone %q in realm %q; give those, or choose another id",
			describe(p.object), zoneName.text(p.object), had.Realm)
	case p.zone.realm != "" && want.Realm != p.zone.realm:
		return fmt.Errorf("rgw_realm: CephObjectZone %s is in realm %q, not %q", want.Zone, p.zone.realm, want.Realm)
	case p.zone.group != "" && want.Zonegroup != "" && want.Zonegroup != p.zone.group:
		return fmt.Errorf("rgw_zonegroup: CephObjectZone %s is in zone group %q, not %q", want.Zone, p.zone.group, want.Zonegroup)
	case !p.isNew || want.Zone == "":
		return nil
	case p.Replicas != 0:
		return fmt.Errorf("its pools belong to CephObjectZone %s; set their size there, and leave out --replicas", want.Zone)
	case p.zone.realm == "":
		p.warnf("Rook starts it only once the CephObjectZone %s exists, with its CephObjectZoneGroup and the CephObjectRealm %s", want.Zone, want.Realm)
		annotate(p.object, realmAnnotation, want.Realm)
	}
	zoneName.set(p.object, want.Zone)
	return nil
}
