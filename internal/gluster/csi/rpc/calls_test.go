package rpc

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestStuckWorkHoldsOnlyItsOwnKeysAndLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls Calls
		unstick := make(chan struct{})
		expect := func(want codes.Code, lane, key string, stuck bool) {
			t.Helper()
			_, err := Do(context.Background(), &calls, lane, []string{key}, func() (int, error) {
				if stuck {
					<-unstick
				}
				return 0, nil
			})
			if status.Code(err) != want {
				t.Fatalf("%s in lane %s gave %v, want %s", key, lane, err, want)
			}
		}
		expect(codes.DeadlineExceeded, "dead", "dead/0", true)
		expect(codes.Aborted, "dead", "dead/0", false)
		for i := 1; i < LaneWidth; i++ {
			expect(codes.DeadlineExceeded, "dead", fmt.Sprint("dead/", i), true)
		}
		expect(codes.Aborted, "dead", "dead/new", false)
		expect(codes.OK, "well", "well/0", false)
		close(unstick)
		synctest.Wait()
		expect(codes.OK, "dead", "dead/0", false)
	})
}
