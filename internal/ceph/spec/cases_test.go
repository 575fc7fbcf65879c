package spec_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
	"github.com/stowage-dev/stowage/test/shared"
)

type fixtures struct {
	Hosts []spec.Host
	Sizes []struct {
		Size    int64
		Printed string `json:"human_readable_size"`
	}
	Inventories map[string][]spec.Device
}

type input struct {
	Text, Filter, Inventory string
	Spec                    json.RawMessage
	Existing                int `json:"existing_daemons"`
}

// corrected are the bugs of Ceph whose better answer is not an error. The tests beside this one check those answers.
var corrected = []string{"export-drops-field", "size-fraction-in-range", "size-float-rounding", "disk-in-two-roles", "limit-counts-osds-for-db"}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(shared.Path(t, "orch-cases/"+name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t *testing.T, data []byte) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func encode(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func agreeWithCeph(t *testing.T, file string, answer func(fixtures, input) (any, error)) {
	fixed := decode[fixtures](t, read(t, "fixtures.json"))
	for line := range bytes.Lines(read(t, file)) {
		c := decode[struct {
			ID, Bug string
			Input   input
			Want    any
		}](t, line)
		got, err := answer(fixed, c.Input)
		switch {
		case slices.Contains(corrected, c.Bug):
			if err != nil {
				t.Errorf("%s (%s): %v", c.ID, c.Bug, err)
			} else if cmp.Equal(c.Want, decode[any](t, encode(t, got))) {
				t.Errorf("%s repeats Ceph's bug %s", c.ID, c.Bug)
			}
		case c.Bug != "" || c.Want == "error":
			if err == nil {
				t.Errorf("%s: want an error, got %s", c.ID, encode(t, got))
			}
		case err != nil:
			t.Errorf("%s: %v", c.ID, err)
		default:
			if diff := cmp.Diff(c.Want, decode[any](t, encode(t, got))); diff != "" {
				t.Errorf("%s (-Ceph +ours):\n%s", c.ID, diff)
			}
		}
	}
}

func TestSpecsAgreeWithCeph(t *testing.T) {
	agreeWithCeph(t, "spec.jsonl", func(_ fixtures, in input) (any, error) {
		s, err := spec.Parse(in.Spec)
		if err != nil {
			return nil, err
		}
		again, err := spec.Parse(encode(t, s))
		if err != nil || !bytes.Equal(encode(t, s), encode(t, again)) {
			t.Errorf("the export %s reads back as %s, %v", encode(t, s), encode(t, again), err)
		}
		return s, nil
	})
}

func TestPlacementsAgreeWithCeph(t *testing.T) {
	agreeWithCeph(t, "placement.jsonl", func(f fixtures, in input) (any, error) {
		p, err := spec.ParsePlacement(in.Text)
		return map[string]any{"placement": p, "text": p.String(), "hosts": p.Match(f.Hosts), "target_count": p.TargetCount(f.Hosts)}, err
	})
}

func TestSizesAgreeWithCeph(t *testing.T) {
	agreeWithCeph(t, "size.jsonl", func(f fixtures, in input) (any, error) {
		filter, err := spec.ParseSizeFilter(in.Filter)
		matches := []int64{}
		for _, size := range f.Sizes {
			if got := spec.HumanSize(size.Size); got != size.Printed {
				t.Errorf("%d bytes print as %q, want %q", size.Size, got, size.Printed)
			}
			if filter.Matches(size.Printed) {
				matches = append(matches, size.Size)
			}
		}
		return matches, err
	})
}

func TestSelectionsAgreeWithCeph(t *testing.T) {
	agreeWithCeph(t, "selection.jsonl", func(f fixtures, in input) (any, error) {
		s, err := spec.Parse(in.Spec)
		if err != nil {
			return nil, err
		}
		devices := f.Inventories[in.Inventory]
		if got := s.OSDsOn(devices); got != in.Existing {
			t.Errorf("%s on %s: counted %d OSDs, want %d", s.Name(), in.Inventory, got, in.Existing)
		}
		got := s.Select(devices, in.Existing)
		return map[string][]string{"data": got.Data, "db": got.DB, "wal": got.WAL}, nil
	})
}
