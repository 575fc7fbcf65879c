package heal_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/heal"
)

func TestAPolicyChoosesOnlyAClearWinner(t *testing.T) {
	of := func(brick int32, size, second int64, blames ...int32) v1alpha1.FileCopy {
		return v1alpha1.FileCopy{Brick: brick, SizeBytes: size, Modified: metav1.NewMicroTime(time.Unix(second, 0)), Blames: blames}
	}
	arbiter := of(2, 0, 99)
	arbiter.Arbiter = true
	bigger, latest := heal.Policy{Rule: heal.BiggerFile}, heal.Policy{Rule: heal.LatestMtime}
	for name, c := range map[string]struct {
		policy heal.Policy
		copies []v1alpha1.FileCopy
		want   string
	}{
		"two bricks of one side win":   {bigger, []v1alpha1.FileCopy{of(0, 1, 0, 1, 2), of(1, 5, 0, 0), of(2, 5, 0, 0)}, "1 <nil>"},
		"two sides tie above a third":  {bigger, []v1alpha1.FileCopy{of(0, 1, 0), of(1, 5, 0, 2), of(2, 5, 0, 1)}, "does not tell"},
		"all tie":                      {bigger, []v1alpha1.FileCopy{of(0, 5, 1), of(1, 5, 2)}, "does not tell"},
		"an arbiter is never the last": {latest, []v1alpha1.FileCopy{of(0, 5, 1), of(1, 1, 2), arbiter}, "1 <nil>"},
		"nor a source":                 {heal.Policy{Rule: heal.SourceBrick, Brick: 2}, []v1alpha1.FileCopy{of(0, 5, 1), arbiter}, "no copy of its data"},
		"a brick of another set":       {heal.Policy{Rule: heal.SourceBrick, Brick: 4}, []v1alpha1.FileCopy{of(0, 5, 1), of(1, 1, 2)}, "no copy of its data"},
		"a file and a directory":       {bigger, []v1alpha1.FileCopy{of(0, 5, 1), {Brick: 1, Directory: true}}, "would erase"},
		"no copy":                      {latest, nil, "no brick has"},
	} {
		if keep, err := c.policy.Choose(c.copies); !strings.Contains(fmt.Sprint(keep, " ", err), c.want) {
			t.Errorf("%s: brick %d (error %v), want %q", name, keep, err, c.want)
		}
	}
}

func TestALongBacklogHidesNoSplitBrain(t *testing.T) {
	const id = "32cc6258-3a3c-4585-91d7-9c9dbb80af09"
	var text strings.Builder
	text.WriteString("Brick 10.0.0.1:/bricks/p/0\n<gfid:" + id + "> - Is possibly undergoing heal\n")
	for i := range 2 * heal.MaxListed {
		fmt.Fprintf(&text, "/file%d \n", i)
	}
	text.WriteString("/a\nb - Is in split-brain\nStatus: Connected\nNumber of entries: 2002\n\nBrick 10.0.0.2:/bricks/p/1\n/a\nb - Is in split-brain\n")
	backlog, err := heal.ReadBacklog(strings.NewReader(text.String()))
	if err != nil || !backlog.More || len(backlog.Files) != heal.MaxListed+1 {
		t.Fatalf("%d files, more %v (error %v)", len(backlog.Files), backlog.More, err)
	}
	if diff := cmp.Diff([]heal.File{{Path: "/a\nb", Split: true}, {GFID: id}}, []heal.File{backlog.Files[0], backlog.Files[heal.MaxListed]}); diff != "" {
		t.Error(diff)
	}
}
