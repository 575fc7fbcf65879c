// Package rookcrds gives tests the definitions of the Rook kinds that Stowage uses.
package rookcrds

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/stowage-dev/stowage/internal/ceph/rook"
	"github.com/stowage-dev/stowage/test/shared"
)

// Version is a Rook release whose definitions the reference data holds.
type Version string

// The oldest and newest supported releases.
const (
	V118 Version = "v1.18.11"
	V120 Version = "v1.20.6"
)

// File names the version's definitions within the reference data.
func (v Version) File() string { return "rook-crds/crds-" + string(v) + ".yaml" }

var plurals = map[rook.Kind]string{
	rook.KindCluster:          "cephclusters",
	rook.KindClient:           "cephclients",
	rook.KindFilesystem:       "cephfilesystems",
	rook.KindFilesystemMirror: "cephfilesystemmirrors",
	rook.KindNFS:              "cephnfses",
	rook.KindObjectStore:      "cephobjectstores",
	rook.KindObjectZone:       "cephobjectzones",
	rook.KindObjectZoneGroup:  "cephobjectzonegroups",
	rook.KindRBDMirror:        "cephrbdmirrors",
}

// Kinds lists the kinds that Load defines.
func Kinds() []rook.Kind { return slices.Sorted(maps.Keys(plurals)) }

// Load returns Rook's real definitions where the reference data has them, and schemaless ones otherwise.
func Load(version Version) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	path, err := shared.Find(version.File())
	if errors.Is(err, shared.ErrAbsent) {
		return schemaless(), nil
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var used []*apiextensionsv1.CustomResourceDefinition
	for documents := yaml.NewYAMLToJSONDecoder(file); ; {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		switch err := documents.Decode(crd); {
		case errors.Is(err, io.EOF):
			return used, nil
		case err != nil:
			return nil, err
		case plurals[rook.Kind(crd.Spec.Names.Kind)] != "":
			used = append(used, crd)
		}
	}
}

func schemaless() []*apiextensionsv1.CustomResourceDefinition {
	var all []*apiextensionsv1.CustomResourceDefinition
	for kind, plural := range plurals {
		all = append(all, &apiextensionsv1.CustomResourceDefinition{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + rook.GroupVersion.Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: rook.GroupVersion.Group,
				Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: string(kind), Plural: plural, Singular: strings.ToLower(string(kind))},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: rook.GroupVersion.Version, Served: true, Storage: true,
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
					Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					},
				}},
			},
		})
	}
	return all
}
