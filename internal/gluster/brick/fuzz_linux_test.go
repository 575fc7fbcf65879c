package brick

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/capped"
)

// FuzzLogMessages sends a message with any name in it through a real pipe, in libc's pieces.
func FuzzLogMessages(f *testing.F) {
	const (
		head    = "[2026-01-02 03:04:05] E [posix.c:1:posix_rmdir] 0-p: /volumes/own/data/"
		refusal = "[2026-01-02 03:04:05] E [server.c:1:server4_removexattr_resume] 0-p: /volumes/%s: removal of namespace is not allowed\n"
	)
	forged := fmt.Sprintf(refusal, "victim")
	f.Add("\n"+forged, uint16(0))
	f.Add("\n"+forged, uint16(packetUnit-len(head)-1))
	f.Fuzz(func(t *testing.T, name string, padding uint16) {
		reader, writer, err := messagePipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		messages := []string{head + strings.Repeat("x", int(padding)) + name + "\n", head + "\n", fmt.Sprintf(refusal, "stale")}
		go func() {
			defer writer.Close()
			for _, message := range messages {
				for piece := range slices.Chunk([]byte(message), packetUnit) {
					_, _ = writer.Write(piece)
				}
			}
		}()
		var log strings.Builder
		var lifted []string
		relayMessages(reader, &log, func(message []byte) {
			if dir := newMarkLifter("/brick").refused(message); dir != "" {
				lifted = append(lifted, dir)
			}
		})
		if !slices.Equal(lifted, []string{"/brick/volumes/stale"}) || log.String() != strings.Join(messages, "") {
			t.Errorf("it would lift %q, and logged %d bytes", lifted, log.Len())
		}
	})
}

func FuzzHealSummary(f *testing.F) {
	const brick = "<brick><name>a:/bricks/p/%d</name><totalNumberOfEntries>%s</totalNumberOfEntries><numberOfEntriesInSplitBrain>1</numberOfEntriesInSplitBrain></brick>"
	for _, total := range []string{"7", "-", "-7"} {
		f.Add(fmt.Appendf(nil, "<cliOutput><healInfo><bricks>"+brick+brick+"</bricks></healInfo></cliOutput>", 10, "0", 0, total))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		info, err := parseHealInfo(output, "/bricks/p/0")
		// A count that is read as none lets a heal source be stopped.
		if err == nil && (info.pending < 0 || info.split < 0 || !strings.Contains(string(output), "totalNumberOfEntries")) {
			t.Errorf("it read %+v", info)
		}
	})
}

func FuzzOrder(f *testing.F) {
	for _, seed := range []string{"stamp", "blame.1.2", "blame.", "a.-1", "a.65536", "a.007"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		order, indexes := Order(text).Split()
		if again, same := order.For(indexes...).Split(); again != order || !slices.Equal(same, indexes) || indexes == nil && order != Order(text) {
			t.Errorf("%q is %q for %v, and then %q for %v", text, order, indexes, again, same)
		}
	})
}

// FuzzStampAndLedger checks that only the brick's own stamp admits it, and that no ledger falls back or clears a verdict.
func FuzzStampAndLedger(f *testing.F) {
	want := Stamp{Pool: "p", VolumeID: "v", Index: 1, Type: v1alpha1.PoolReplica3, Bricks: 3, SetSize: 3, Use: useVolumes, Generation: 1, Revision: 1}
	own, _ := json.Marshal(want)
	f.Add(own, []byte(`{"told":{"0":4},"heard":{"0":{"generation":1,"count":9}}}`))
	f.Add([]byte("null"), []byte(`{"told":null,"behind":"x"}`))
	root := f.TempDir()
	f.Fuzz(func(t *testing.T, stamp, ledger []byte) {
		if err := errors.Join(os.MkdirAll(filepath.Join(root, MetaDir), 0o700),
			os.WriteFile(filepath.Join(root, stampFile), stamp, 0o600), os.WriteFile(filepath.Join(root, ledgerFile), ledger, 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, err := inspectRoot(root, want); err == nil || errors.Is(err, errBlank) {
			t.Errorf("a directory with a stamp and no volume id gave %v", err)
		}
		if found, err := stampOn(root); err == nil && want.admit(*found) == nil {
			if found.Pool != "p" || found.VolumeID != "v" || found.Index != 1 || want.over(*found).Generation != found.Generation {
				t.Errorf("it admits %+v", found)
			}
		}
		before, err := readLedger(root)
		if err != nil {
			return
		}
		after := before.clone()
		after.meet(want, Report{Ledger: before}, false)
		if after.Heard[0].before(before.Heard[0]) || before.Behind != "" && after.Behind == "" {
			t.Errorf("%+v became %+v", before, after)
		}
	})
}

func TestGiantRecordsOnABrickAreRefused(t *testing.T) {
	capped.Run(t, func() {
		root := t.TempDir()
		if err := os.Mkdir(filepath.Join(root, MetaDir), 0o700); err != nil {
			t.Fatal(err)
		}
		capped.Giant(t, filepath.Join(root, stampFile))
		capped.Giant(t, filepath.Join(root, ledgerFile))
		_, serving := inspectRoot(root, Stamp{})
		_, visiting := stampOn(root)
		_, meeting := readLedger(root)
		for _, err := range []error{serving, visiting, meeting} {
			if _, refused := errors.AsType[refusal](err); !refused || !strings.Contains(err.Error(), "larger than the limit of 64.0 KiB") {
				t.Errorf("got %v", err)
			}
		}
	})
}
