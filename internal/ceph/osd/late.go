package osd

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// noteLateEdits owns up to a change of the spec that can have no effect any more.
func (p *pass) noteLateEdits() {
	ready := meta.FindStatusCondition(p.status.Conditions, v1alpha1.ConditionReady)
	switch {
	case p.removal.DeletionTimestamp != nil:
	case p.removal.Finished() && ready != nil && ready.ObservedGeneration < p.removal.Generation:
		p.note("the spec was changed after the removal had ended, to no effect; run the command again for a new removal")
	case p.spec.Stop && p.status.DestroyedAt != nil:
		p.noteLateStop()
	}
}

func (p *pass) noteLateStop() {
	p.note("the stop came too late: osd.%d was destroyed already", p.spec.OSDID)
}

// noteLateChoice does the same for what a prepared OSD has settled.
func (p *pass) noteLateChoice(ctx context.Context) error {
	disks, err := p.disks(ctx)
	switch {
	case err != nil:
		return err
	case !p.replacing():
		p.note("the change to a removal came too late: the new osd.%d was made already; `stowage osd rm %[1]d` removes that", p.spec.OSDID)
	case p.namesOtherDisks(disks):
		p.note("other disks were named too late: the new osd.%d was made already, on %s", p.spec.OSDID, p.status.Replacement.DataDiskID)
	}
	return nil
}

// namesOtherDisks tells whether the spec has come to ask for other disks than the chosen ones.
func (p *pass) namesOtherDisks(disks *v1alpha1.StorageNode) bool {
	chosen := p.status.Replacement
	differs := func(id, named string) bool {
		disk, present := disks.Disk(id)
		return named != "" && present && !disk.Named(named)
	}
	_, newDB := p.oldDB()
	return newDB != (chosen.DBDiskID != "") || differs(chosen.DataDiskID, p.spec.With) || differs(chosen.DBDiskID, p.spec.WithDB)
}
