//go:build browser

package browser

import (
	"fmt"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stowage-dev/stowage/api/v1alpha1"
	"github.com/stowage-dev/stowage/test/chromium"
)

// has500Hosts adds hosts of 24 disks. Their OSDs have no pods, which would take minutes to make.
func (w *world) has500Hosts(t *testing.T) {
	var objects []client.Object
	for i := 6; i <= 500; i++ {
		m := newMachine(fmt.Sprint("bulk-", i), i, 24)
		for disk := range 24 {
			m.makeOSD(disk, int32(100*i+disk))
		}
		switch i {
		case 317:
			m.node.Status.Conditions[0].Status = corev1.ConditionUnknown
		case 480:
			m.Status.Disks[20].Health = &v1alpha1.DiskHealth{State: v1alpha1.DiskFail}
		case 77:
			m.node.Spec.Unschedulable = true
		}
		objects = append(objects, m.node, m.StorageNode)
	}
	w.create(t, objects...)

	tab := w.open(t, serve(t, "--request-timeout", "0"))
	tab.AwaitText("#figures", "Hosts 500", "1 offline", "Disks 11945")
	tab.Await(hostsShown+".slice(0, 3)", "bulk-317,bulk-480,stor-2")
	tab.Await(chromium.All(".dot", "e")+".length", "500")
	if elements, _ := strconv.Atoi(tab.Eval(chromium.All("*", "e") + ".length")); elements > 4000 {
		t.Errorf("the page has %d elements; it should draw only a page of hosts", elements)
	}
	w.keep(t, tab, "500-hosts")

	tab.Click("[data-focus=Next]")
	tab.AwaitText("#pages", "Page 2 of 42")
	tab.Click("[data-focus='Free disks']")
	tab.Await(hostsShown+".sort()", "stor-1,stor-2,stor-3,stor-4")
	tab.Click(".dot[data-focus=bulk-49]")
	tab.Await(hostsShown, "bulk-49")
	tab.Press("/")
	tab.Type("zl433k07")
	tab.Await(hostsShown, "bulk-433")
	tab.AwaitText(".details", "sdh", "osd.43307")
}
