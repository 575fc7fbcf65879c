package pool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const glusterdPort = 24007

// specFlags builds a pool's spec from the command line.
type specFlags struct {
	spec     v1alpha1.StoragePoolSpec
	disperse v1alpha1.Disperse
	sets     int
	// unitType is the kind of brick that a unit given by position is.
	unitType     string
	mountOptions []string
	kadaluFormat string
}

func (f *specFlags) addFlags(flags *pflag.FlagSet) {
	spec := &f.spec
	flags.Func("type", "the pool's `type`: Replica1, Replica2, Replica3, Arbiter, Disperse or External", func(text string) (err error) {
		spec.Type, err = choose(text, v1alpha1.PoolReplica1, v1alpha1.PoolReplica2, v1alpha1.PoolReplica3, v1alpha1.PoolArbiter, v1alpha1.PoolDisperse, v1alpha1.PoolExternal)
		return err
	})
	f.addBrickFlags(flags)
	flags.Int32Var(&f.disperse.Data, "data", 0, "bricks of a Disperse set that must work")
	flags.Int32Var(&f.disperse.Redundancy, "redundancy", 0, "bricks of a Disperse set that may fail")
	flags.Func("tiebreaker", "a directory for a Replica2 pool's tiebreaker, given as `HOST:PATH`", func(unit string) error {
		node, path, err := splitUnit(unit, "HOST:PATH")
		spec.Tiebreaker = &v1alpha1.Tiebreaker{Node: node, Path: path}
		return err
	})
	flags.Func("external", "someone's Gluster volume, given as `HOST[,HOST...]:/VOLUME`", f.addExternal)
	flags.StringSliceVar(&f.mountOptions, "gluster-options", nil, "mount options of an External pool, such as log-level=WARNING")
	flags.StringVar(&spec.VolumeID, "volume-id", "", "re-create the pool that had this id over its old bricks")
	flags.BoolVar(&spec.SingleVolume, "single-pv-per-pool", false, "give the whole pool to one volume")
	flags.StringVar(&f.kadaluFormat, "kadalu-format", "", "Kadalu's older flag: anything but native means --single-pv-per-pool")
	flags.BoolVar(&spec.AllowSharedNodes, "allow-shared-nodes", false, "accept two bricks of a set on one host")
	flags.BoolVar(&spec.TLS, "tls", false, "encrypt the traffic to the bricks")
	flags.StringVar(&spec.StorageClassName, "storage-class", "", "name of the StorageClass (default stowage.NAME)")
	flags.StringToStringVar(&spec.Options, "option", nil, "a tuning option, given as `KEY=VALUE`; may be repeated")
	addReclaimFlag(flags, &spec.ReclaimPolicy)
}

func (f *specFlags) addBrickFlags(flags *pflag.FlagSet) {
	f.addStorageFlag(flags, "device", "a blank disk as a brick, given as `HOST:DEVICE`; may be repeated")
	f.addStorageFlag(flags, "path", "a directory as a brick, given as `HOST:PATH`; may be repeated")
	f.addStorageFlag(flags, "pvc", "a `claim` in Stowage's namespace as a brick; may be repeated")
	flags.StringVar(&f.unitType, "storage-unit-type", "", "what the units given by position are: device, path or pvc")
	flags.IntVar(&f.sets, "sets", 1, "how many sets of disks to pick")
}

// addStorageFlag declares --device, --path or --pvc, each use of which adds a brick.
func (f *specFlags) addStorageFlag(flags *pflag.FlagSet, kind, usage string) {
	flags.Func(kind, usage, func(unit string) error { return f.addBrick(kind, unit) })
}

func addReclaimFlag(flags *pflag.FlagSet, policy *v1alpha1.ReclaimPolicy) {
	flags.Func("pv-reclaim-policy", "what becomes of a deleted volume's data: the `policy` delete (at first), archive or retain", func(text string) (err error) {
		*policy, err = choose(text, v1alpha1.ReclaimDelete, v1alpha1.ReclaimArchive, v1alpha1.ReclaimRetain)
		return err
	})
}

// choose finds a word among the choices, in any case.
func choose[T ~string](word string, choices ...T) (T, error) {
	var names []string
	for _, choice := range choices {
		if strings.EqualFold(word, string(choice)) {
			return choice, nil
		}
		names = append(names, string(choice))
	}
	return "", fmt.Errorf("use one of %s", strings.Join(names, ", "))
}

func splitUnit(unit, form string) (host, rest string, err error) {
	if host, rest, _ = strings.Cut(unit, ":"); host == "" || rest == "" {
		return "", "", fmt.Errorf("write %q as %s", unit, form)
	}
	return host, rest, nil
}

func (f *specFlags) addBrick(kind, unit string) (err error) {
	var brick v1alpha1.Brick
	switch kind {
	case "device":
		brick.Node, brick.Device, err = splitUnit(unit, "HOST:DEVICE")
	case "path":
		brick.Node, brick.Path, err = splitUnit(unit, "HOST:PATH")
	case "pvc":
		brick.PVC = unit
	default:
		err = fmt.Errorf("say what %q is, with --storage-unit-type device, path or pvc", unit)
	}
	f.spec.Bricks = append(f.spec.Bricks, brick)
	return err
}

func (f *specFlags) addExternal(unit string) error {
	if f.spec.External != nil {
		return errors.New("a pool is one Gluster volume; give its hosts together, as HOST,HOST:/VOLUME")
	}
	hosts, volume, err := splitUnit(unit, "HOST[,HOST...]:/VOLUME")
	f.spec.External = &v1alpha1.ExternalVolume{Hosts: strings.Split(hosts, ","), Port: glusterdPort, Volume: strings.TrimPrefix(volume, "/")}
	return err
}

// complete adds the units given by position, and what the flags imply. The API server checks the result.
func (f *specFlags) complete(units []string) error {
	if err := f.addUnits(units); err != nil {
		return err
	}
	spec := &f.spec
	if f.disperse != (v1alpha1.Disperse{}) || spec.Type == v1alpha1.PoolDisperse {
		if f.disperse.Data < 1 || f.disperse.Redundancy < 1 {
			return errors.New("a Disperse pool needs --data and --redundancy, such as 2 and 1")
		}
		spec.Disperse = &f.disperse
	}
	if spec.External != nil {
		spec.External.MountOptions = f.mountOptions
	} else if f.mountOptions != nil || spec.Type == v1alpha1.PoolExternal {
		return errors.New("--gluster-options and the type External need --external")
	}
	if f.kadaluFormat != "" {
		spec.SingleVolume = f.kadaluFormat != "native"
	}
	spec.ReclaimPolicy = cmp.Or(spec.ReclaimPolicy, v1alpha1.ReclaimDelete)
	picks := spec.Bricks == nil && spec.External == nil
	switch spec.Type = cmp.Or(spec.Type, f.impliedType()); {
	case spec.Type == "":
		return errors.New("say with --type how the bricks protect the data, such as Replica3")
	case f.sets < 1, f.sets > 1 && !picks:
		return errSets
	case picks && spec.VolumeID != "":
		return errors.New("--volume-id needs the pool's old bricks, in their order")
	}
	return nil
}

// impliedType does not guess for several bricks: Kadalu would keep one copy, where the user may expect three.
func (f *specFlags) impliedType() v1alpha1.PoolType {
	switch spec := f.spec; {
	case spec.External != nil:
		return v1alpha1.PoolExternal
	case spec.Disperse != nil:
		return v1alpha1.PoolDisperse
	case spec.Tiebreaker != nil:
		return v1alpha1.PoolReplica2
	case len(spec.Bricks) == 0:
		return v1alpha1.PoolReplica3
	case len(spec.Bricks) == 1:
		return v1alpha1.PoolReplica1
	}
	return ""
}
