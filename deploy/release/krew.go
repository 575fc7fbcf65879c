package release

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// krewFile is named after the plugin, as a krew index wants.
const krewFile = "stowage.yaml"

// plugin is a krew manifest.
type plugin struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            pluginSpec        `json:"spec"`
}

type pluginSpec struct {
	Version          string     `json:"version"`
	ShortDescription string     `json:"shortDescription"`
	Description      string     `json:"description"`
	Platforms        []platform `json:"platforms"`
}

type platform struct {
	Selector metav1.LabelSelector `json:"selector"`
	URI      string               `json:"uri"`
	SHA256   string               `json:"sha256"`
	Bin      string               `json:"bin"`
}

func newPlugin(version string) *plugin {
	return &plugin{
		TypeMeta: metav1.TypeMeta{APIVersion: "krew.googlecontainertools.github.com/v1alpha2", Kind: "Plugin"},
		Metadata: metav1.ObjectMeta{Name: "stowage"},
		Spec: pluginSpec{
			Version:          version,
			ShortDescription: "Manage disks, Ceph OSDs, pools and cores",
			Description: "Shows every host, disk and Ceph daemon, declares services and drive groups\n" +
				"through Rook, replaces OSDs, runs Gluster pools, and gives pods exclusive cores.\n",
		},
	}
}

func (p *plugin) add(binary Binary, uri, sum string) {
	program, _ := binary.names()
	p.Spec.Platforms = append(p.Spec.Platforms, platform{
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{"os": binary.OS, "arch": binary.Arch}},
		URI:      uri, SHA256: sum, Bin: program,
	})
}
