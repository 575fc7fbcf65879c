package pool

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

var unitWords = []string{"replica", "mirror", "arbiter", "disperse", "disperse-data", "redundancy", "external"}

// addUnits reads Kadalu's units. A word is followed either by a number, as in
// "replica 3 A B C", or by the units that it counts, as in "replica A B arbiter C".
func (f *specFlags) addUnits(args []string) error {
	counts, numbered := map[string]int32{}, false
	for len(args) > 0 {
		word := ""
		if slices.Contains(unitWords, args[0]) {
			word, args = args[0], args[1:]
		}
		end := slices.IndexFunc(args, func(arg string) bool { return slices.Contains(unitWords, arg) })
		if end < 0 {
			end = len(args)
		}
		units, count := args[:end], int32(end)
		if args = args[end:]; end == 0 {
			return fmt.Errorf("%q needs a number or units after it", word)
		}
		if number, err := strconv.ParseInt(units[0], 10, 16); err == nil && word != "" {
			units, count, numbered = units[1:], int32(number), true
		}
		if before, seen := counts[word]; seen && before != count {
			return fmt.Errorf("%q stands for %d bricks and then for %d; all sets of a pool are alike", word, before, count)
		}
		counts[word] = count
		if err := f.addRun(word, units); err != nil {
			return err
		}
	}
	return f.setShape(counts, numbered)
}

func (f *specFlags) addRun(word string, units []string) error {
	for _, unit := range units {
		add := func(unit string) error { return f.addBrick(f.unitType, unit) }
		if word == "external" {
			add = f.addExternal
		}
		if err := add(unit); err != nil {
			return err
		}
	}
	return nil
}

func (f *specFlags) setShape(counts map[string]int32, numbered bool) error {
	var kind v1alpha1.PoolType
	copies, whole, data := max(counts["replica"], counts["mirror"]), counts["disperse"], counts["disperse-data"]
	switch {
	case whole+data > 0 && copies+counts["arbiter"] == 0:
		kind = v1alpha1.PoolDisperse
		f.disperse.Redundancy = max(f.disperse.Redundancy, counts["redundancy"])
		switch {
		case data > 0 && whole > 0:
			f.disperse = v1alpha1.Disperse{Data: data, Redundancy: whole - data}
		case data > 0:
			f.disperse.Data = data
		case numbered || counts["redundancy"] == 0:
			f.disperse.Data = whole - f.disperse.Redundancy
		default:
			f.disperse.Data = whole
		}
	case whole+data+counts["redundancy"] > 0, copies > 3, counts["arbiter"] > 1, counts["arbiter"] == 1 && copies != 2 && (copies != 3 || !numbered):
		return fmt.Errorf("these units describe no type of pool; use one of replica 1, 2 or 3, replica 2 arbiter 1, and disperse N redundancy R")
	case counts["arbiter"] == 1:
		kind = v1alpha1.PoolArbiter
	case copies > 0:
		kind = v1alpha1.PoolType(fmt.Sprintf("Replica%d", copies))
	default:
		return nil
	}
	if f.spec.Type != "" && f.spec.Type != kind {
		return fmt.Errorf("the units describe the type %s, but --type says %s", kind, f.spec.Type)
	}
	f.spec.Type = kind
	return nil
}
