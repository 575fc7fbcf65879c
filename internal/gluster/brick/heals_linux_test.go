package brick

import (
	"testing"
	"time"
)

func TestOnlyAVerdictThatHidesNoBacklogIsKept(t *testing.T) {
	const took = 10 * time.Second
	for verdict, kept := range map[*healInfo]bool{nil: true, {pending: 500}: true, {}: false} {
		if rest := healInfoRest(verdict, took); (rest > took) != kept {
			t.Errorf("the verdict %+v stands for %v", verdict, rest)
		}
	}
}
