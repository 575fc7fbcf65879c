package pool_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

func TestExpandPlansAsksAndIsNotRepeated(t *testing.T) {
	cli := start(t)
	cli.OK(t, "pool", "create", "g", "--type=Replica2", "--path=n1:/g", "--path=n2:/g")
	p := &pools(t)[0]
	p.Status = v1alpha1.StoragePoolStatus{
		VolumeID: string(p.UID), Health: v1alpha1.PoolHealthy, Sets: []v1alpha1.SetStatus{{Quorum: true, Health: v1alpha1.PoolHealthy}},
		Bricks: slices.Repeat([]v1alpha1.BrickStatus{{State: v1alpha1.BrickUp, Stamped: true}}, 2),
	}
	must(t, server.Client.Status().Update(t.Context(), p))
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"expand g --path n3:/g":                         {1, "make no whole sets"},
		"expand g --path n3:/g --path n3:/h":            {1, "fail together"},
		"expand g --path n1:/g/sub --path n3:/g":        {1, "below or above that of brick 0"},
		"expand g --path n1:/g --path n3:/g":            {1, "also the storage of brick 0"},
		"expand g --device n1:sda --device n2:sdb":      {1, "has partitions"},
		"expand g --type Arbiter":                       {1, "cannot become Arbiter"},
		"expand g --type Replica3 --rebalance":          {2, "adds copies"},
		"expand g --sets 2 --path n3:/g":                {2, "only for disks that Stowage picks"},
		"expand g":                                      {1, "--yes"},
		"expand g --type Replica3 --path n3:/g":         {1, "--yes"},
		"rebalance g":                                   {1, "has one set"},
		"remove-set g 0 --yes":                          {1, "nowhere to go"},
		"remove-set g 7 --yes":                          {1, "has no set 7"},
		"remove-set g first":                            {2, "not the number of a set"},
		"heal g --resolve source-brick":                 {2, "needs --source-brick"},
		"heal g --resolve bigger-file --source-brick 1": {2, "no other takes it"},
		"heal g --claim a/b":                            {2, "need --resolve"},
		"heal g --resolve latest-mtime --watch --yes":   {2, "do not go with resolving"},
	} {
		cli.Run(t, strings.Fields("pool "+line)...).Fails(t, want.code, want.text)
	}
	contains(t, cli.OK(t, "pool", "expand", "g", "--dry-run").Stdout, "Set 1", "format the blank disk naa.bn")
	var all v1alpha1.PoolOperationList
	for range 2 {
		cli.OK(t, "pool", "expand", "g", "--yes")
	}
	must(t, server.Client.List(t.Context(), &all))
	if all.Items = slices.DeleteFunc(all.Items, func(op v1alpha1.PoolOperation) bool { return op.Spec.Pool != "g" }); len(all.Items) != 1 {
		t.Errorf("there are %d operations, want one", len(all.Items))
	}
}

func TestExpandRefusesUnitsOfAnotherErasureCode(t *testing.T) {
	cli := start(t)
	cli.OK(t, strings.Fields("pool create e --data 2 --redundancy 1 --path n1:/e --path n2:/e --path n3:/e")...)
	const line = "pool expand e --storage-unit-type path disperse 6 redundancy 2 n1:/f n2:/f n3:/f n1:/g n2:/g n3:/g"
	cli.Run(t, strings.Fields(line)...).Fails(t, 1, "sets of 4+2", "are 2+1")
}
