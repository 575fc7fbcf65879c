package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stowage-dev/stowage/test/capped"
	"github.com/stowage-dev/stowage/test/clitest"
)

// repeated makes its text only in the process that needs it.
func repeated(before, middle string, times int, after string) func() string {
	return func() string { return before + strings.Repeat(middle, times) + after }
}

func numbered(before, format string, times int, after string) func() string {
	return func() string {
		text := []byte(before)
		for i := range times {
			text = fmt.Appendf(text, format, i, i+1)
		}
		return string(text) + after
	}
}

func TestOverLimitInputIsRefusedWithinACap(t *testing.T) {
	const (
		specs     = "plan spec -f -"
		inventory = "plan disks -f ../../examples/drive-groups.yaml --inventory -"
		cores     = "plan cores --lscpu ../../examples/lscpu.txt --isolcpus "
		kadalu    = `{"apiVersion":"kadalu-operator.storage/v1alpha1","kind":"KadaluStorage","spec":`
		pool      = `{"apiVersion":"stowage.dev/v1alpha1","kind":"StoragePool","spec":`
	)
	none := repeated("", "", 0, "")
	for name, test := range map[string]struct {
		line  string
		input func() string
		says  string
	}{
		"endless specs":       {"apply -f /dev/zero", none, "limit of 64 MiB"},
		"endless lscpu":       {"plan cores --lscpu /dev/zero", none, "limit of 4 MiB"},
		"endless certificate": {"apply rgw a --ssl --ssl-certificate /dev/zero", none, "limit of 1.0 MiB"},
		"aliases":             {specs, numbered("a: &a0 [x]\n", "k%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", 50, ""), "aliases expand"},
		"aliases of text":     {specs, repeated("a: &a "+strings.Repeat("x", 1<<20)+"\nb: [", "*a,", 90_000, "]"), "aliases expand"},
		"deep YAML":           {specs, repeated("", "- ", 900_000, "a"), "depth"},
		"deep JSON":           {specs, repeated("", "[", 900_000, ""), "depth"},
		"dense YAML":          {specs, repeated("a: {", "b,", 4_000_000, "}"), "limit of 1000000 for YAML"},
		"densest YAML read":   {specs, repeated("a: {", "b,", 999_990, "}"), "appears twice"},
		"dense JSON":          {inventory, repeated(`{"name":"a","devices":[`, "0,", 16<<20, "0]}"), "limit of 2000000"},
		"a dense document":    {inventory, repeated(`{"name":"a","devices":[`, "0,", 1_900_000, "0]}"), "limit of 200000"},
		"a giant document":    {"apply -f -", repeated(pool+`{"type":"`, "x", 5<<20, `"}}`), "limit of 4 MiB"},
		"JSON documents":      {specs, repeated("", "{}", 30<<20, ""), "limit of 10000"},
		"items of a list":     {"plan placement --hosts - a", repeated("[", "0,", 1_900_000, "0]"), "limit of 10000"},
		"items of a List":     {specs, repeated(`{"apiVersion":"v1","kind":"List","items":[`, "0,", 100_000, "0]}"), "limit of 10000"},
		"YAML documents":      {specs, repeated("", "a\n---\n", 300_000, ""), "limit of 10000"},
		"a glob":              {specs, repeated(`{"service_type":"mon","placement":{"host_pattern":"`, "[", 3<<20, `"}}`), "limit of 1024"},
		"a regex":             {"plan placement regex:((a{1000}){1000}){1000}", none, "invalid repeat count"},
		"a count":             {"plan placement 4000000000", none, "must be a whole number"},
		"a size":              {specs, repeated(`{"service_type":"osd","data_devices":{"size":"`, "9", 3<<20, `T"}}`), "not a size filter"},
		"a quantity":          {"apply -f -", repeated(pool, `{"resources":{"limits":{"cpu":"1e-2000000000"}}}`, 1, "}"), "exponent"},
		"a CPU range":         {cores + "0-4000000000", none, "limit of 8191"},
		"a CPU in lscpu":      {"plan cores --lscpu -", repeated("4000000000,0,0", "", 0, ""), "not a number"},
		"Kadalu's bricks":     {"apply -f -", repeated(kadalu+`{"storage":[`, "{},", 90_000, "{}]}}"), "limit of 1000"},
		"Kadalu's hosts":      {"apply -f -", numbered(kadalu+`{"details":{"gluster_host":"`, "%[1]x,", 600_000, `"}}}`), "only the type External"},
	} {
		t.Run(name, func(t *testing.T) {
			capped.Run(t, func() {
				result := clitest.CLI{Stdin: test.input()}.Run(t, strings.Fields(test.line)...)
				if result.Code == 0 || !strings.Contains(result.Stderr, test.says) || len(result.Stderr) > 1000 {
					t.Errorf("exit %d, and want %q in: %.1200s", result.Code, test.says, result.Stderr)
				}
			})
		})
	}
}

func TestAnEndlessAttributeInASysrootIsRefused(t *testing.T) {
	capped.Run(t, func() {
		root := t.TempDir()
		cpus := filepath.Join(root, "sys/devices/system/cpu")
		if err := os.MkdirAll(cpus, 0o700); err != nil {
			t.Fatal(err)
		}
		capped.Giant(t, filepath.Join(cpus, "online"))
		clitest.CLI{}.Run(t, "plan", "cores", "--sysroot", root).Fails(t, 1, "cpu/online is missing or empty")
	})
}
