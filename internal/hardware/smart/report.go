package smart

import (
	"fmt"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const (
	// wornPercent leaves time to order a new disk.
	wornPercent = 90
	// maxReasons is the API's limit.
	maxReasons = 16
)

// report is the part of smartctl's JSON that does not tick. Counters are floats because NVMe's have 128 bits.
type report struct {
	Smartctl struct {
		ExitStatus int `json:"exit_status"`
		Messages   []struct {
			String string `json:"string"`
		} `json:"messages"`
	} `json:"smartctl"`
	Device struct {
		Protocol string `json:"protocol"`
	} `json:"device"`
	Support struct {
		Enabled bool `json:"enabled"`
	} `json:"smart_support"`
	Status *struct {
		Passed bool `json:"passed"`
		SCSI   struct {
			Exception string `json:"ie_string"`
		} `json:"scsi"`
	} `json:"smart_status"`

	NVMe *struct {
		CriticalWarning int     `json:"critical_warning"`
		PercentageUsed  *int32  `json:"percentage_used"`
		MediaErrors     float64 `json:"media_errors"`
	} `json:"nvme_smart_health_information_log"`

	ATAAttributes struct {
		Table []attribute `json:"table"`
	} `json:"ata_smart_attributes"`
	ATAStatistics struct {
		Pages []struct {
			Number int `json:"number"`
			Table  []struct {
				Offset int      `json:"offset"`
				Value  *float64 `json:"value"`
			} `json:"table"`
		} `json:"pages"`
	} `json:"ata_device_statistics"`

	SCSIDefects float64 `json:"scsi_grown_defect_list"`
	SCSIWear    *int32  `json:"scsi_percentage_used_endurance_indicator"`
	SCSIErrors  map[string]struct {
		Uncorrected float64 `json:"total_uncorrected_errors"`
	} `json:"scsi_error_counter_log"`
}

type attribute struct {
	Name       string `json:"name"`
	WhenFailed string `json:"when_failed"`
	Flags      struct {
		Prefailure bool `json:"prefailure"`
	} `json:"flags"`
	Raw struct {
		// String starts with the count. The raw value may have other numbers packed above it.
		String string `json:"string"`
	} `json:"raw"`
}

// ataCounters go by smartctl's names, since vendors put the attributes' numbers to other uses.
var ataCounters = map[string]string{
	"Reallocated_Sector_Ct":  "reallocated sectors",
	"Current_Pending_Sector": "sectors that cannot be read",
	"Offline_Uncorrectable":  "sectors that failed a scan",
	"Reported_Uncorrect":     "uncorrected errors",
}

// nvmeHeat is the warning that comes and goes with the temperature, and that a new disk would not cure.
const nvmeHeat = 1 << 1

var nvmeWarnings = []struct {
	bit  int
	text string
}{
	{1 << 0, "it is running out of spare blocks"},
	{1 << 2, "its reliability is degraded"},
	{1 << 3, "it has become read-only"},
	{1 << 4, "its protection against power loss has failed"},
	{1 << 5, "its persistent memory is unreliable"},
}

// verdict gathers a disk's health, the gravest reasons first.
type verdict struct {
	v1alpha1.DiskHealth
	errors float64
}

func (r *report) health() v1alpha1.DiskHealth {
	v := verdict{DiskHealth: v1alpha1.DiskHealth{State: v1alpha1.DiskGood, WearPercent: r.wear()}}
	for _, reason := range r.failures() {
		v.add(v1alpha1.DiskFail, reason)
	}
	if r.NVMe != nil {
		v.count(r.NVMe.MediaErrors, "media errors")
	}
	for _, a := range r.ATAAttributes.Table {
		var n int64
		if _, err := fmt.Sscanf(a.Raw.String, "%d", &n); err == nil && ataCounters[a.Name] != "" {
			v.count(float64(n), ataCounters[a.Name])
		}
	}
	v.count(r.SCSIDefects, "grown defects")
	v.count(r.SCSIErrors["read"].Uncorrected+r.SCSIErrors["write"].Uncorrected+r.SCSIErrors["verify"].Uncorrected, "uncorrected errors")
	if v.WearPercent != nil && *v.WearPercent >= wornPercent {
		v.add(v1alpha1.DiskWarn, fmt.Sprintf("%d%% of its rated writing is done", *v.WearPercent))
	}
	v.MediaErrors = magnitude(v.errors)
	return v.DiskHealth
}

func (r *report) failures() (reasons []string) {
	failed := r.Status != nil && !r.Status.Passed
	if r.NVMe != nil {
		failed = r.NVMe.CriticalWarning&^nvmeHeat != 0
		for _, warning := range nvmeWarnings {
			if r.NVMe.CriticalWarning&warning.bit != 0 {
				reasons = append(reasons, warning.text)
			}
		}
	}
	for _, a := range r.ATAAttributes.Table {
		if a.Flags.Prefailure && a.WhenFailed == "now" {
			reasons = append(reasons, a.Name+" is past its threshold")
		}
	}
	switch {
	case !failed || len(reasons) > 0:
		return reasons
	case r.Status != nil && r.Status.SCSI.Exception != "":
		return []string{r.Status.SCSI.Exception}
	}
	return []string{"it predicts its own failure"}
}

func (r *report) wear() *int32 {
	const solidStatePage, enduranceUsed = 7, 8
	if r.NVMe != nil {
		return r.NVMe.PercentageUsed
	}
	for _, page := range r.ATAStatistics.Pages {
		for _, entry := range page.Table {
			if page.Number == solidStatePage && entry.Offset == enduranceUsed && entry.Value != nil {
				return new(int32(*entry.Value))
			}
		}
	}
	return r.SCSIWear
}

func (v *verdict) add(state v1alpha1.DiskHealthState, reason string) {
	if v.State != v1alpha1.DiskFail {
		v.State = state
	}
	if len(v.Reasons) < maxReasons {
		v.Reasons = append(v.Reasons, fmt.Sprintf("%.200s", reason))
	}
}

func (v *verdict) count(n float64, what string) {
	if n > 0 {
		v.errors += n
		v.add(v1alpha1.DiskWarn, fmt.Sprintf("%d or more %s", magnitude(n), what))
	}
}

// magnitude rounds down to a power of ten, so that a disk's decline takes a handful of writes to publish.
func magnitude(n float64) int64 {
	if n < 1 {
		return 0
	}
	rounded := int64(1)
	for n = min(n, 1e18); n >= 10; n /= 10 {
		rounded *= 10
	}
	return rounded
}
