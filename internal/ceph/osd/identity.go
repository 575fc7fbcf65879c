package osd

import (
	"context"

	"github.com/stowage-dev/stowage/internal/ceph/client"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

// holder says who has the removal's id in Ceph.
type holder int

const (
	theOSD    holder = iota // the one with the recorded uuid
	destroyed               // nobody, but the id is kept
	nobody
	another
)

// successorOf is the uuid that a replacement gives the OSD which takes this one's place.
func successorOf(fsid, uuid string) string {
	return nodetask.Prepare{Old: nodetask.OSD{ClusterFSID: fsid, UUID: uuid}}.NewUUID()
}

// sighting is a live look at the removal's id.
type sighting struct {
	client.OSD
	holder holder
	osdMap *client.OSDMap
	ceph   *client.Client
}

func (p *pass) ceph(ctx context.Context) (*client.Client, error) {
	if p.session != nil {
		return p.session, nil
	}
	var err error
	p.session, err = p.Connect(ctx, client.Stowage, p.spec.ClusterNamespace)
	return p.session, err
}

// look reads the OSD map. Every command that changes Ceph follows one.
func (p *pass) look(ctx context.Context) (sighting, error) {
	ceph, err := p.ceph(ctx)
	if err != nil {
		return sighting{}, err
	}
	osdMap, err := ceph.OSDMap(ctx)
	if err != nil {
		return sighting{}, err
	}
	if osdMap.FSID != p.osd.ClusterFSID {
		return sighting{}, stall(ReasonIdentityMismatch, "%s is now another Ceph cluster (fsid %s, not %s) and is left alone; delete OSDRemoval %s",
			p.cluster, osdMap.FSID, p.osd.ClusterFSID, p.removal.Name)
	}
	osd, exists := osdMap.OSD(p.spec.OSDID)
	seen := sighting{OSD: osd, holder: another, osdMap: osdMap, ceph: ceph}
	switch {
	case !exists:
		seen.holder = nobody
	case osd.Destroyed():
		seen.holder = destroyed
	case osd.UUID == p.spec.OSDUUID:
		seen.holder = theOSD
	}
	return seen, nil
}

// lookForOurs is look for the steps that must stop when another OSD has the id.
func (p *pass) lookForOurs(ctx context.Context) (sighting, error) {
	seen, err := p.look(ctx)
	if err == nil && seen.holder == another {
		err = stall(ReasonIdentityMismatch, "%s", anotherOSD(*p.spec, seen.UUID))
	}
	return seen, err
}
