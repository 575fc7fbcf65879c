package layout

import (
	"fmt"
	"strings"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// Node Feature Discovery's labels for Intel's Speed Select.
const (
	SSTBFLabel = "feature.node.kubernetes.io/cpu-power.sst_bf.enabled"
	SSTCPLabel = "feature.node.kubernetes.io/cpu-power.sst_cp.enabled"
)

// preferences rank SST-CP's tiers.
var preferences = []string{"performance", "balance_performance", "balance_power", "power"}

func classes(chosen v1alpha1.CoreClasses, labels map[string]string) (byFrequency, byPreference bool) {
	if chosen == "" || chosen == v1alpha1.CoreClassesNodeLabels {
		return strings.EqualFold(labels[SSTBFLabel], "true"), strings.EqualFold(labels[SSTCPLabel], "true")
	}
	return chosen == v1alpha1.CoreClassesSSTBF, chosen == v1alpha1.CoreClassesSSTCP
}

// candidates are the cores that each pool may draw from.
type candidates struct {
	exclusive, shared, infra []*core
	// The kinds say what the candidates have in common, for errors.
	exclusiveKind, sharedKind string
	// tiered candidates are taken in order, whatever the mode.
	tiered bool
}

func chooseCandidates(cores []*core, spec v1alpha1.CoreLayoutSpec, byPreference bool) (candidates, error) {
	isolated := keep(cores, func(c *core) bool { return c.isolated })
	switch wanted := int(spec.Exclusive.Cores) + int(spec.Shared.Cores); {
	case len(isolated) == 0:
		return candidates{exclusive: cores, shared: cores, infra: cores}, nil
	case len(isolated) < wanted:
		return candidates{}, fmt.Errorf("the exclusive and shared pools want %d cores, which must all be isolated once any is, but isolcpus covers %s (%s); ask for fewer, or isolate more",
			wanted, coresText(len(isolated)), ids(isolated))
	case byPreference:
		return tierCandidates(cores, spec)
	}
	from := candidates{
		exclusive: isolated, exclusiveKind: "isolated",
		shared: isolated, sharedKind: "isolated",
		infra: keep(cores, func(c *core) bool { return !c.isolated }),
	}
	if fast := keep(isolated, func(c *core) bool { return c.fast }); len(fast) > 0 {
		from.exclusive, from.exclusiveKind = fast, "isolated and fast under SST-BF"
	}
	return from, nil
}

func tierCandidates(cores []*core, spec v1alpha1.CoreLayoutSpec) (candidates, error) {
	var tiers [][]*core
	for _, preference := range preferences {
		if tier := keep(cores, func(c *core) bool { return c.EnergyPreference == preference }); len(tier) > 0 {
			tiers = append(tiers, tier)
		}
	}
	exclusive, shared := int(spec.Exclusive.Cores), int(spec.Shared.Cores)
	from := candidates{exclusiveKind: "in their SST-CP tier", sharedKind: "in their SST-CP tier", tiered: true}
	switch len(tiers) {
	case 2:
		from.exclusive, from.shared, from.infra = tiers[0], tiers[0], tiers[1]
		return from, matchTier(tiers[0], exclusive+shared, "exclusive and shared")
	case 3:
		from.exclusive, from.shared, from.infra = tiers[0], tiers[1], tiers[2]
		if err := matchTier(tiers[0], exclusive, "exclusive"); err != nil {
			return from, err
		}
		return from, matchTier(tiers[1], shared, "shared")
	}
	return from, fmt.Errorf("SST-CP needs the cores in 2 or 3 tiers of energy preference, but they are in %d; set the preferences, or the core classes to None", len(tiers))
}

func matchTier(tier []*core, wanted int, pools string) error {
	if len(tier) == wanted {
		return nil
	}
	return fmt.Errorf("under SST-CP the %s cores must be the whole tier %s, which has %d, not %d; ask for that many", pools, tier[0].EnergyPreference, len(tier), wanted)
}
