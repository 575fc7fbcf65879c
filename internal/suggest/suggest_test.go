package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"db_devices", "data_devices", "size", "limit"}
	for word, want := range map[string]string{"data_device": "data_devices", "dataDevices": "data_devices", "SIZE": "size", "limti": "limit", "serial": "", "": ""} {
		if want != "" {
			want = `; did you mean "` + want + `"?`
		}
		if got := Hint(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
