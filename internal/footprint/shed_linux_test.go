package footprint

import "testing"

var initialised = [4096]int{1, 2048: 1}

func TestShedKeepsWhatTheProgramWrote(t *testing.T) {
	initialised[2048] = 2
	Shed()
	if got := initialised[2048]; got != 2 {
		t.Errorf("a variable that was set to 2 is %d", got)
	}
}
