// Package kadalu reads what Kadalu's users and its operator have written: manifests,
// the records of running pools, and the parameters of classes. It does no I/O.
package kadalu

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/gluster/volfile"
)

// Driver is the name of Kadalu's CSI driver.
const Driver = "kadalu"

// The label of Kadalu's workloads. Stowage's operator may stop no others.
const (
	PartOfLabel = "app.kubernetes.io/part-of"
	PartOf      = "kadalu"
)

// StorageKind is the kind of Kadalu's manifests.
var StorageKind = schema.GroupVersionKind{Group: "kadalu-operator.storage", Version: "v1alpha1", Kind: "KadaluStorage"}

const glusterdPort = 24007

// MaxEntries bounds the bricks and the options that are read. A pool takes fewer, as the API server will say.
const MaxEntries = 1000

// Storage is a KadaluStorage.
type Storage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec StorageSpec `json:"spec"`
}

// StorageSpec has the fields that Kadalu's operator reads.
type StorageSpec struct {
	Type            v1alpha1.PoolType   `json:"type"`
	Storage         []Unit              `json:"storage"`
	Disperse        v1alpha1.Disperse   `json:"disperse"`
	Tiebreaker      Tiebreaker          `json:"tiebreaker"`
	VolumeID        string              `json:"volume_id"`
	ReclaimPolicy   string              `json:"pvReclaimPolicy"`
	SinglePVPerPool bool                `json:"single_pv_per_pool"`
	Format          string              `json:"kadalu_format"`
	Options         []Option            `json:"options"`
	Tolerations     []corev1.Toleration `json:"tolerations"`
	Details         Details             `json:"details"`
}

// Unit is one brick.
type Unit struct {
	Node           string `json:"node"`
	Path           string `json:"path"`
	Device         string `json:"device"`
	PVC            string `json:"pvc"`
	Decommissioned string `json:"decommissioned"`
}

// Tiebreaker is a thin arbiter that Kadalu's user runs.
type Tiebreaker struct {
	Node       string `json:"node"`
	Path       string `json:"path"`
	Port       int    `json:"port"`
	Deployment string `json:"deployment"`
}

// Option is one of Gluster's options.
type Option struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Details say where an External pool is.
type Details struct {
	Host    string   `json:"gluster_host"`
	Hosts   []string `json:"gluster_hosts"`
	Port    int32    `json:"gluster_port"`
	Volume  string   `json:"gluster_volname"`
	Options string   `json:"gluster_options"`
}

// ParseStorage reads a KadaluStorage from JSON. Kadalu ignores a field that it does not know; that is refused here.
func ParseStorage(text []byte) (Storage, error) {
	var storage Storage
	unknown, err := kjson.UnmarshalStrict(text, &storage)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return Storage{}, err
	}
	if want := StorageKind.GroupVersion().String(); storage.APIVersion != want {
		return Storage{}, fmt.Errorf("apiVersion is %q; Kadalu's is %s", storage.APIVersion, want)
	}
	if len(storage.Spec.Storage) > MaxEntries || len(storage.Spec.Options) > MaxEntries {
		return Storage{}, fmt.Errorf("spec.storage or spec.options has more entries than the limit of %d", MaxEntries)
	}
	return storage, nil
}

// Pool returns the equal pool's spec, or names each field that it cannot honour. The API server
// checks the rest. VolumeID is left to the caller, since its meaning depends on the cluster.
func (s Storage) Pool() (v1alpha1.StoragePoolSpec, error) {
	from := s.Spec
	spec := v1alpha1.StoragePoolSpec{
		Type: from.Type, StorageClassName: ClassName(s.Name), Tolerations: from.Tolerations,
		SingleVolume: isSingle(from.SinglePVPerPool, from.Format),
	}
	if spec.Type == v1alpha1.PoolExternal {
		spec.Tolerations = nil // they could only be for the mounts, which tolerate every taint
	}
	var faults []error
	refuse := func(field string, err error) {
		if err != nil {
			faults = append(faults, fmt.Errorf("spec.%s: %w", field, err))
		}
	}
	for i, unit := range from.Storage {
		spec.Bricks = append(spec.Bricks, unit.brick())
		field, err := unit.check()
		refuse(fmt.Sprintf("storage[%d].%s", i, field), err)
	}
	for i, option := range from.Options {
		if spec.Options == nil {
			spec.Options = map[string]string{}
		}
		spec.Options[option.Key] = option.Value
		refuse(fmt.Sprintf("options[%d]", i), volfile.CheckOptions(map[string]string{option.Key: option.Value}))
	}
	if from.Disperse != (v1alpha1.Disperse{}) {
		spec.Disperse = &from.Disperse
		if min(from.Disperse.Data, from.Disperse.Redundancy) < 0 || spec.SetSize() < 1 {
			refuse("disperse", errors.New("data and redundancy count the bricks of a set, such as 2 and 1"))
		}
	}
	if from.Tiebreaker != (Tiebreaker{}) {
		spec.Tiebreaker = &v1alpha1.Tiebreaker{Node: from.Tiebreaker.Node, Path: from.Tiebreaker.Path}
		field, err := from.Tiebreaker.check()
		refuse("tiebreaker."+field, err)
	}
	var err error
	spec.External, err = from.Details.volume(from.Type)
	refuse("details", err)
	spec.ReclaimPolicy, err = reclaimPolicy(from.ReclaimPolicy)
	refuse("pvReclaimPolicy", err)
	spec.AllowSharedNodes = spec.SharesNodes()
	return spec, errors.Join(faults...)
}

func (u Unit) brick() v1alpha1.Brick {
	if u.PVC != "" {
		u.Node = "" // the claim decides where the brick runs
	}
	return v1alpha1.Brick{Node: u.Node, Path: u.Path, Device: u.Device, PVC: u.PVC}
}

func (u Unit) check() (field string, err error) {
	switch {
	case u.Decommissioned != "":
		return "decommissioned", errors.New("a mark moves no data; leave it out, and drain the set once the pool is Stowage's")
	case u.Device != "" && !strings.HasPrefix(u.Device, "/dev/"):
		return "device", fmt.Errorf("%s is an image file, and a brick is a whole disk, a directory or a claim; "+
			"mount the image on its host at DIR/data, and give DIR as the path", u.Device)
	}
	return "", nil
}

func (t Tiebreaker) check() (field string, err error) {
	const ours = "the tiebreaker is run by Stowage, on the node and path given; leave this out"
	switch {
	case t.Deployment != "":
		return "deployment", errors.New(ours)
	case t.Port != 0 && t.Port != glusterdPort:
		return "port", errors.New(ours)
	}
	return "", nil
}

func (d Details) volume(kind v1alpha1.PoolType) (*v1alpha1.ExternalVolume, error) {
	hosts := commaList(strings.Join(append([]string{d.Host}, d.Hosts...), ","))
	switch given := len(hosts) > 0 || d.Volume != "" || d.Options != ""; {
	case kind != v1alpha1.PoolExternal && given:
		return nil, errors.New("only the type External has details; leave them out")
	case kind != v1alpha1.PoolExternal:
		return nil, nil
	case len(hosts) == 0 || d.Volume == "":
		return nil, errors.New("the type External needs gluster_hosts and gluster_volname")
	}
	return &v1alpha1.ExternalVolume{Hosts: hosts, Port: cmp.Or(d.Port, glusterdPort), Volume: d.Volume, MountOptions: commaList(d.Options)}, nil
}

func commaList(text string) (items []string) {
	seen := map[string]bool{"": true}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); !seen[item] {
			seen[item], items = true, append(items, item)
		}
	}
	return items
}

func reclaimPolicy(word string) (v1alpha1.ReclaimPolicy, error) {
	for _, policy := range []v1alpha1.ReclaimPolicy{v1alpha1.ReclaimDelete, v1alpha1.ReclaimArchive, v1alpha1.ReclaimRetain} {
		if strings.EqualFold(cmp.Or(word, "delete"), string(policy)) {
			return policy, nil
		}
	}
	return "", fmt.Errorf("%q is none of delete, archive and retain", word)
}

// isSingle lets the older field win, as Kadalu does.
func isSingle(single bool, format string) bool {
	if format != "" {
		return !strings.EqualFold(format, "native")
	}
	return single
}
