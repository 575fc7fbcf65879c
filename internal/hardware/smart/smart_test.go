package smart

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/api/v1alpha1"
)

const passed, failed = `"smart_status":{"passed":true}`, `"smart_status":{"passed":false}`

func nvme(fields string) string { return `,"nvme_smart_health_information_log":{` + fields + `}` }

func ata(rows string) string { return `,"ata_smart_attributes":{"table":[` + rows + `]}` }

func summary(fields string) string {
	health, err := parse([]byte("{" + fields + "}"))
	if err != nil {
		return "error: " + err.Error()
	}
	text := fmt.Sprint(health.State, health.Reasons, health.MediaErrors)
	if health.WearPercent != nil {
		text += fmt.Sprintf(" %d%%", *health.WearPercent)
	}
	return text
}

// These are the faults that no emulated disk shows. The guest's tests run the real program.
func TestVerdicts(t *testing.T) {
	for fields, want := range map[string]string{
		passed + nvme(`"percentage_used":3,"temperature":41,"power_on_hours":900`): "Good[] 0 3%",
		passed + nvme(`"percentage_used":90`):                                      "Warn[90% of its rated writing is done] 0 90%",
		failed + nvme(`"critical_warning":2`):                                      "Good[] 0",
		failed + nvme(`"critical_warning":11,"media_errors":7`):                    "Fail[it is running out of spare blocks it has become read-only 1 or more media errors] 1",
		failed + nvme(`"critical_warning":64`):                                     "Fail[it predicts its own failure] 0",
		passed + nvme(`"media_errors":340282366920938463463374607431768211455`):    "Warn[1000000000000000000 or more media errors] 1000000000000000000",

		passed + ata(`{"name":"Reallocated_Sector_Ct","raw":{"value":8589934592,"string":"0 (2 0)"}},{"name":"Power_On_Hours","raw":{"string":"812"}}`): "Good[] 0",
		passed + ata(`{"name":"Reallocated_Sector_Ct","raw":{"string":"96"}},{"name":"Current_Pending_Sector","raw":{"string":"8"}}`):                   "Warn[10 or more reallocated sectors 1 or more sectors that cannot be read] 100",
		passed + ata(`{"name":"Airflow_Temperature_Cel","when_failed":"now"}`):                                                                          "Good[] 0",
		failed + ata(`{"name":"Spin_Up_Time","when_failed":"now","flags":{"prefailure":true}}`):                                                         "Fail[Spin_Up_Time is past its threshold] 0",
		passed + `,"ata_device_statistics":{"pages":[null,{"number":7,"table":[{"offset":8,"value":12}]}]}`:                                             "Good[] 0 12%",

		passed + `,"scsi_grown_defect_list":0,"scsi_percentage_used_endurance_indicator":0`:                        "Good[] 0 0%",
		passed + `,"scsi_grown_defect_list":1000,"scsi_error_counter_log":{"read":{"total_uncorrected_errors":2}}`: "Warn[1000 or more grown defects 1 or more uncorrected errors] 1000",
		`"smart_status":{"passed":false,"scsi":{"ie_string":"SERVO IMPENDING FAILURE"}}`:                           "Fail[SERVO IMPENDING FAILURE] 0",

		passed + `,"device":{"protocol":"SCSI"},"smart_support":{"enabled":true}`:    "Good[] 0",
		passed + `,"device":{"protocol":"SCSI"},"smart_support":{"available":false}`: "error: it has no SMART",

		`"smartctl":{"exit_status":3}`:                                       "error: " + ErrAsleep.Error(),
		`"smartctl":{"exit_status":4}`:                                       "error: it has no SMART, or has it switched off",
		`"smartctl":{"exit_status":2,"messages":[{"string":"open failed"}]}`: "error: open failed",
		`"smart_status":`:                                                    "error: read smartctl's answer",
	} {
		if got := summary(fields); got != want && (!strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want)) {
			t.Errorf("%s:\n got %s\nwant %s", fields, got, want)
		}
	}
}

func TestTheProtocolIsNeverGuessed(t *testing.T) {
	for want, disk := range map[string]v1alpha1.Disk{
		"--device=nvme /dev/nvme0n1":                          {Name: "nvme0n1", Transport: "nvme"},
		"--device=sat /dev/sda":                               {Name: "sda", Transport: "sas", Vendor: "ATA", Rotational: true},
		"--device=scsi --info --log=error --log=ssd /dev/sdb": {Name: "sdb", Transport: "sas", Vendor: "HGST"},
	} {
		if got := strings.Join(arguments(&disk), " "); !strings.HasSuffix(got, "--nocheck=standby,3 "+want) {
			t.Errorf("got %s, want it to end in %s", got, want)
		}
	}
}
