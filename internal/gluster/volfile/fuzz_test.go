package volfile_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// FuzzOptionsStayWords checks that no option which passes, and no brick's path, adds a word or a command to a graph.
func FuzzOptionsStayWords(f *testing.F) {
	names := volfile.OptionNames()
	for i := range names {
		for _, value := range []string{"on", "10", "INFO", "10\nend-volume", "`id`", "on #"} {
			f.Add(uint8(i), value)
		}
	}
	// Gluster runs what a volfile has between backticks.
	line := regexp.MustCompile(strings.ReplaceAll(`^(volume W|    type W|    option W W|    subvolumes( W)+|end-volume|)\n$`, "W", `[-\w./,:%]+`))
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		brick := v1alpha1.Brick{Node: value, Path: "/" + value}
		volume := volfile.Volume{Name: "p", ID: "id", Password: "secret", Spec: v1alpha1.StoragePoolSpec{Type: v1alpha1.PoolReplica2, Bricks: []v1alpha1.Brick{brick, brick}}}
		volume.Endpoints = map[int]volfile.Endpoint{0: {Address: "192.0.2.1"}, 1: {Address: "192.0.2.2"}}
		if options := map[string]string{names[int(which)%len(names)]: value}; volfile.CheckOptions(options) == nil {
			volume.Spec.Options = options
		}
		for text := range strings.Lines(string(slices.Concat(volume.Client("/s"), volume.Heal(0, "/s"), volume.Brick(0, "/b", "/s")))) {
			if !line.MatchString(text) {
				t.Errorf("a graph has the line %q", text)
			}
		}
	})
}

// FuzzParseShape checks that other lines of a client's state neither hide a set nor change the order.
func FuzzParseShape(f *testing.F) {
	f.Add([]byte{0, 2}, "min_free_inodes=6.000000")
	f.Add([]byte{}, "subvolume_status[0]=1")
	f.Fuzz(func(t *testing.T, sets []byte, other string) {
		var text strings.Builder
		var want []int
		for i, set := range sets {
			fmt.Fprintf(&text, "subvolumes[%d]=cluster/replicate.p-7-replicate-%d\n%s\n", i, set, other)
			want = append(want, int(set))
		}
		if got := volfile.ParseShape([]byte(text.String())); !slices.Equal(got.Sets, want) && !strings.Contains(other, "subvolumes[") {
			t.Errorf("the sets are %v, want %v", got.Sets, want)
		}
	})
}
