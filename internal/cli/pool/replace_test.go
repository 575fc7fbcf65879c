package pool_test

import (
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/clitest"
)

// serving makes the pool r, with a directory on each node and its bricks in these states.
func serving(t *testing.T, states ...v1alpha1.BrickState) clitest.CLI {
	t.Helper()
	cli := start(t)
	must(t, server.Client.DeleteAllOf(t.Context(), &v1alpha1.PoolOperation{}))
	cli.OK(t, strings.Fields("pool create r --type Replica3 --path n1:/r --path n2:/r --path n3:/r")...)
	p := &pools(t)[0]
	p.Status = v1alpha1.StoragePoolStatus{
		VolumeID: string(p.UID), Health: v1alpha1.PoolHealthy, Sets: []v1alpha1.SetStatus{{Quorum: true, Health: v1alpha1.PoolHealthy}},
	}
	for _, state := range states {
		p.Status.Bricks = append(p.Status.Bricks, v1alpha1.BrickStatus{State: state, Stamped: true})
	}
	must(t, server.Client.Status().Update(t.Context(), p))
	return cli
}

func wantOperations(t *testing.T, want int) {
	t.Helper()
	var all v1alpha1.PoolOperationList
	if must(t, server.Client.List(t.Context(), &all)); len(all.Items) != want {
		t.Errorf("there are %d operations, want %d", len(all.Items), want)
	}
}

func TestReplaceBrickPlansAsksAndStartsOnce(t *testing.T) {
	cli := serving(t, v1alpha1.BrickUp, v1alpha1.BrickDown, v1alpha1.BrickUp)
	run := func(line string) clitest.Result { return cli.Run(t, strings.Fields("pool replace-brick r "+line)...) }
	run("1").Fails(t, 2, "give one of")
	run("1 --in-place --path n2:/new").Fails(t, 2, "give one of")
	run("tiebreaker --in-place").Fails(t, 2, "not a brick's number")
	run("3 --in-place").Fails(t, 1, "has no brick 3")
	run("0 --in-place --force").Fails(t, 1, "replace it first")
	run("1 --path n1:/new").Fails(t, 1, "fail together")
	run("1 --path n2:relative").Fails(t, 1, "a path is absolute")
	run("1 --device n2:sda").Fails(t, 1, "has partitions; use a blank one, or erase it")
	run("1 --pvc missing").Fails(t, 1, "no PersistentVolumeClaim")
	run("1 --device n2:sdb").Fails(t, 1, "not confirmed")
	contains(t, run("1 --device n2:sdb --dry-run").Stdout, "n2:/r, down", "the blank disk naa.bn2")
	wantOperations(t, 0)
	contains(t, run("1 --device n2:sdb --yes").Stderr, "goes on in the cluster")
	contains(t, run("1 --device n2:sdb --yes").Stderr, "no change")
	wantOperations(t, 1)
}

func TestHostCommandsAskThePoolsWithoutRook(t *testing.T) {
	cli := serving(t, v1alpha1.BrickUp, v1alpha1.BrickUp, v1alpha1.BrickUp)
	run := func(line string) clitest.Result { return cli.Run(t, strings.Fields("host "+line)...) }
	contains(t, run("maintenance enter n1 --dry-run").Stdout, "would be in maintenance")
	contains(t, run("ok-to-stop n2").Stdout, "the pools can spare 1 brick")
	contains(t, run("maintenance enter n1").Stdout, "is in maintenance")
	run("ok-to-stop n2").Fails(t, 1, "with n1 in maintenance", "would lose its quorum")
	run("maintenance enter n2").Fails(t, 1, "--force")
	contains(t, run("maintenance exit n1").Stdout, "is out of maintenance")
	contains(t, run("ok-to-stop n2").Stdout, "is ok to stop")
	run("drain n3").Fails(t, 1, "stowage pool replace-brick r 2")
}

func TestAnOperationHoldsHostsOnlyUntilItIsDone(t *testing.T) {
	cli := serving(t, v1alpha1.BrickUp, v1alpha1.BrickUp, v1alpha1.BrickUp)
	contains(t, cli.OK(t, "pool", "replace-brick", "r", "1", "--path=n2:/new", "--yes").Stdout, "that n2:/new is blank")
	var all v1alpha1.PoolOperationList
	must(t, server.Client.List(t.Context(), &all))
	op, p := &all.Items[0], &pools(t)[0]
	p.Status.Operation = op.Name
	must(t, server.Client.Status().Update(t.Context(), p))
	cli.Run(t, "host", "ok-to-stop", "n3").Fails(t, 1, "is at work")
	op.Status.Step = v1alpha1.OperationDone
	must(t, server.Client.Status().Update(t.Context(), op))
	cli.OK(t, "host", "ok-to-stop", "n3")
	must(t, server.Client.Delete(t.Context(), op))
	cli.OK(t, "host", "ok-to-stop", "n3")
}
