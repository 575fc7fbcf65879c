package smart

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

// FuzzParse checks that no answer of a disk's firmware gets its node's report refused, and that each verdict has a reason.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"smart_status":{"passed":true},"nvme_smart_health_information_log":{"critical_warning":5,"percentage_used":255,"media_errors":3e38}}`,
		`{"smart_status":{"passed":false,"scsi":{"ie_string":"` + strings.Repeat("盘", 300) + `"}},"scsi_grown_defect_list":-1}`,
		`{"ata_smart_attributes":{"table":[{"name":"Reported_Uncorrect","when_failed":"now","flags":{"prefailure":true},"raw":{"string":"7 (1)"}}]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, out []byte) {
		health, err := parse(out)
		if err != nil {
			return
		}
		if (health.State == v1alpha1.DiskGood) != (len(health.Reasons) == 0) || len(health.Reasons) > maxReasons || health.MediaErrors < 0 {
			t.Errorf("its health is %+v", health)
		}
		for _, reason := range health.Reasons {
			if utf8.RuneCountInString(reason) > 256 {
				t.Errorf("the reason %q is too long for the API", reason)
			}
		}
	})
}
