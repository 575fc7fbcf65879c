//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stowage-dev/stowage/test/expect"
)

func (w *world) asksForKey(t *testing.T) {
	tab := w.browser.Open(t, w.page.url)
	tab.AwaitText("#door", "Paste the key")
	tab.Type("wrong ключ")
	tab.Press("Enter")
	tab.AwaitText("#door", "not the right one")
	tab.Await(hostsShown, "")
	tab.Type(" " + w.page.key + " ")
	tab.Press("Enter")
	tab.AwaitText("#hosts", "stor-1")

	tab.Go("about:blank")
	tab.Go(w.page.url + "#search=ZL003K05")
	tab.AwaitText(".details", "osd.29")
}

func (w *world) opensBrowser(t *testing.T) {
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "xdg-open"), []byte("#!/bin/sh\necho \"$@\" >\"$0.new\" && mv \"$0.new\" \"$0.args\"\n"), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	p := serve(t, "--open")
	var args []byte
	expect.Eventually(t, "the browser to be opened", func() (err error) {
		args, err = os.ReadFile(filepath.Join(bin, "xdg-open.args"))
		return err
	})
	path := strings.TrimSpace(string(args))
	file, err := os.Stat(path)
	must(t, err)
	if strings.Contains(path, p.key) || file.Mode().Perm() != 0o600 {
		t.Errorf("other users can learn the key from %s, whose mode is %v", path, file.Mode())
	}
	tab := w.browser.Open(t, "file://"+path)
	tab.AwaitText("#hosts", "stor-1")
	tab.Await("location.href", p.url)
	p.stop()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("the file with the key is left: %v", err)
	}
}

// closedToAnotherPort has a browser that knows the key visit another server on the same host.
func (w *world) closedToAnotherPort(t *testing.T) {
	neighbour := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if cookies := r.Header.Get("Cookie"); cookies != "" {
			t.Errorf("another port is sent the cookies %s", cookies)
		}
		fmt.Fprint(out, "<!doctype html><p>neighbour")
	}))
	defer neighbour.Close()
	tab := w.open(t, w.page)
	tab.Go(neighbour.URL)
	tab.AwaitText("p", "neighbour")
	tab.Await("localStorage.length", "0")
	tab.Await(fmt.Sprintf(`fetch(%q, {headers: {Authorization: %q}}).then(() => "read", () => "refused")`, w.page.url+"view", "Bearer "+w.page.key), "refused")

	tab.Eval(fmt.Sprintf(`new Promise(onload => document.body.append(Object.assign(document.createElement("iframe"), {src: %q, onload})))`, w.page.url))
	var complaints string
	expect.Eventually(t, "the frame to be refused", func() error {
		if complaints += strings.Join(tab.Complaints(), "\n"); !strings.Contains(complaints, "frame-ancestors") {
			return fmt.Errorf("the browser says only %q", complaints)
		}
		return nil
	})
}

func (w *world) doesWithoutRights(t *testing.T) {
	p := serve(t, "--kubeconfig", w.KubeconfigFor(t, "reader"), "-n", namespace)
	tab := w.open(t, p)
	tab.AwaitText("#gaps", "Not permitted to read hosts, Ceph", `User "reader" cannot list`)

	name := metav1.ObjectMeta{Namespace: namespace, Name: "reader"}
	w.create(t,
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"", "ceph.rook.io"}, Resources: []string{"*"}, Verbs: []string{"list"}}}},
		&rbacv1.RoleBinding{ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name.Name}}},
	)
	tab.AwaitText("#gaps", "Not permitted to read hosts, disks, OSD removals, pools")
	tab.AwaitText("#figures", "HEALTH_WARN", "47 of 48", "not permitted to read")
	tab.AwaitText("#attention", "osd.15 on stor-2", "-n rook-ceph", "--kubeconfig /")
	tab.AwaitText("[data-host=stor-2]", "mon.b", "osd.12")
	w.keep(t, tab, "rights")
}
