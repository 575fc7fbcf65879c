//go:build browser

package browser

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/internal/cli"
	"github.com/stowage-dev/stowage/internal/cli/cmdenv"
	"github.com/stowage-dev/stowage/test/chromium"
)

const focused = "document.activeElement.dataset.focus"

func (w *world) draws(t *testing.T) {
	tab := w.open(t, w.page)
	tab.Await(hostsShown, "stor-2,stor-1,stor-3,stor-4,control-1")
	tab.AwaitText("#figures", "405.0 TiB used, 58%", "47 of 48", "2 to replace · 5 free")
	tab.AwaitText("#attention", "sdd on stor-2", "SMART says Fail", "nvme1n1 on stor-1", "OSD_DOWN")
	tab.AwaitText("#operations", "Replace osd.32", "71 of 112 PGs moved", "Pool shared: rebalance", "8200 of 31000 files")
	tab.AwaitText("#pools", "Replica3 · Healthy", "stor-1 stor-2 stor-3")
	tab.AwaitText("#services", "osd.bulk", "47/48", "3/3")
	tab.AwaitText("[data-host=stor-2] .domain:first-child", "NUMA 0", "CPUs 0-15,32-47", "i i d d d d d d E E e e s s s s", "osd.12", "DB ×7")
	tab.AwaitText("[data-host=stor-2] .domain:last-child", "NUMA 1", "osd.23", "shared.1", "free")

	tab.Click(part("stor-2", "disk /dev/sdd"))
	tab.AwaitText(".details", "ZL002K03", "Fail, 1000 or more media errors", "CrashLoopBackOff", "2-7,34-39, beside its disk")
	tab.Await(chromium.All(".linked", "e.title.split(',')[0]"), "core 2,core 3,core 4,core 5,core 6,core 7,nvme0n1")
	tab.Click(part("stor-2", "core 8"))
	tab.AwaitText(".details", "shop/postgres-0/db")

	tab.Click("[data-focus='Trouble']")
	tab.Await(hostsShown, "stor-2,stor-1")
	tab.Click("#operations a")
	tab.Await(hostsShown, "stor-3")
	tab.AwaitText(".details", "sdi", "41 PGs are still on it", "ident is on")
	tab.Eval("history.back()")
	tab.Await(hostsShown, "stor-2,stor-1")

	background := "getComputedStyle(document.body).backgroundColor"
	tab.Prefer("dark")
	tab.Await(background, "rgb(17, 20, 24)")
	tab.Prefer("light")
	tab.Await(background, "rgb(243, 244, 246)")
}

// offersCommands copies one, and has the CLI parse all that the server sends.
func (w *world) offersCommands(t *testing.T) {
	tab := w.open(t, w.page)
	tab.Click("#attention li:first-child .command button")
	tab.Await("navigator.clipboard.readText()", "stowage osd replace 15 --dry-run --context made-up")

	offered := tab.Eval(`fetch("view", {headers: {Authorization: "Bearer " + localStorage.getItem("key")}}).then(r => r.text()).then(text => {
		const byTitle = new Map();
		JSON.parse(text, (_, value) => (value?.command && byTitle.set(value.title, value.command), value));
		return [...byTitle.values()].join("\n");
	})`)
	lines := strings.Split(offered, "\n")
	if len(lines) < 12 {
		t.Errorf("too few commands:\n%s", offered)
	}
	// Once its line is parsed, a command stops at its first request.
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, line := range lines {
		var story strings.Builder
		if cli.Run(stopped, words(t, line), strings.NewReader(""), io.Discard, &story) == cmdenv.ExitUsage {
			t.Errorf("%s: %s", line, &story)
		}
	}
}

// words splits a line as a shell does.
func words(t *testing.T, line string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+line).Output()
	must(t, err)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func (w *world) worksByKeyboard(t *testing.T) {
	tab := w.open(t, w.page)
	tab.Press("/")
	tab.Type("stor-4")
	tab.Await(hostsShown, "stor-4")
	tab.Press("Tab")
	tab.Await(focused, "stor-4 host")
	tab.Press("ArrowDown", "ArrowDown", "ArrowRight")
	tab.Await(focused, "stor-4 disk /dev/sdb")
	tab.Press("Enter")
	tab.AwaitText(".details", "osd.37")
	tab.Press("Tab", "Enter")
	tab.Await("navigator.clipboard.readText()", "stowage osd replace 37 --dry-run --context made-up")
	tab.Press("Escape")
	tab.Await(chromium.All(".details", "1"), "")
	tab.Await(focused, "stor-4 disk /dev/sdb")
}

func (w *world) fitsNarrowWindow(t *testing.T) {
	tab := w.open(t, w.page)
	tab.Click(part("stor-2", "disk /dev/sdd"))
	tab.Eval(`document.body.style.fontFamily = "DejaVu Sans"`) // the widest that a system is likely to choose
	for _, width := range []int{360, 1000} {
		tab.Resize(width, 800)
		tab.Await("document.documentElement.scrollWidth - document.documentElement.clientWidth", "0")
	}
}

func (w *world) followsChange(t *testing.T) {
	const markup, link = `<img src=x onerror="document.title='run'">`, `/dev/disk/by-id/scsi-it's $(true) a\x20b;*`
	tab := w.open(t, w.page)
	tab.Click(part("stor-4", "disk /dev/sdn"))
	tab.Eval(`window.untouched = document.querySelector("[data-host=stor-2]")`)

	var node v1alpha1.StorageNode
	must(t, w.Client.Get(t.Context(), client.ObjectKey{Name: "stor-4"}, &node))
	disk := &node.Status.Disks[13]
	disk.Model, disk.Links = markup+"\u202e", []string{link}
	disk.Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskWarn, Reasons: []string{"run `" + markup + "`"}}
	must(t, w.Client.Status().Update(t.Context(), &node))

	tab.AwaitText(".details", markup+"\ufffd", "run "+markup)
	tab.AwaitText("#attention", "sdn on stor-4")
	tab.Await(chromium.All("main img", "1"), "")
	tab.Await(focused, "stor-4 disk /dev/sdn")
	tab.Await("untouched.isConnected", "true")
	tab.Click(".details [aria-label='Find it in the rack'] button")
	tab.Await("navigator.clipboard.readText().then(text => text.includes('light on'))", "true")
	if got := words(t, tab.Eval("navigator.clipboard.readText()")); len(got) != 7 || got[4] != "stor-4:"+link {
		t.Errorf("a shell reads the command as %q", got)
	}
}
