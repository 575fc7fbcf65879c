package osd

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/kube"
	"github.com/stowage-dev/stowage/internal/nodetask"
)

func (w *world) edit(change func(*spec)) {
	removal := w.removal(0)
	_, err := kube.Update(w.Context(), w.kube, removal, func() error { change(&removal.Spec); return nil })
	w.must(err)
}

func TestAnEditThatComesTooLateSaysSo(t *testing.T) {
	w := newWorld(t, 3)
	w.ask(spec{Action: replace})
	w.until(0, ReasonSwapDisk)
	w.rookStaysAway = true
	w.swap(0, "sda", "sdb")
	w.plug("sdc").SizeBytes = 1
	w.publish()
	w.untilTrue(0, "the start", func() bool { return starting(w.removal(0)) })
	notes := func() string { w.round(); return strings.Join(w.removal(0).Status.Notes, "\n") }
	if said := notes(); said != "" {
		t.Errorf("before any edit, the notes are %s", said)
	}
	w.edit(func(s *spec) { s.With, s.Stop = "sdc", true })
	w.says(notes(), "other disks were named too late", "the stop came too late")
	w.edit(func(s *spec) { s.With, s.Action = "", remove })
	w.says(notes(), "the change to a removal came too late")
	w.rookStaysAway = false
	w.until(0, ReasonReplaced)
	w.edit(func(s *spec) { s.Zap = true })
	w.says(notes(), "after the removal had ended")
}

func TestADBDiskThatIsNamedAfterAFailedPrepareIsTaken(t *testing.T) {
	w := newWorld(t, 3)
	w.addDB(0)
	w.failing[nodetask.Prepare{}.Task()] = true
	w.ask(spec{Action: replace, With: "sdb", Zap: true})
	w.swap(0, "sda", "sdb")
	w.until(0, ReasonTaskFailed)
	clear(w.failing)
	w.plug("nvme1n1").Rotational = false
	w.publish()
	w.ask(spec{Action: replace, With: "sdb", WithDB: "nvme1n1", Zap: true})
	w.until(0, ReasonReplaced)
	if labels := w.disk("nvme1n1").OSDs; len(labels) != 1 || labels[0].Role != v1alpha1.RoleDB {
		t.Errorf("the named disk has %+v", labels)
	}
}
