//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stowage-dev/stowage/test/bundletest"
)

// Secrets also hold names, paths and addresses, which a bundle keeps. A key is long, and has capitals.
var longWord, capital = regexp.MustCompile(`[A-Za-z0-9+/]{24,}`), regexp.MustCompile(`[A-Z]`)

func (u user) secretWords() map[string]string {
	u.Helper()
	var secrets corev1.SecretList
	u.must(u.rig.Client.List(u.Context(), &secrets))
	owners := map[string]string{}
	for _, secret := range secrets.Items {
		for key, value := range secret.Data {
			for _, word := range longWord.FindAllString(string(value), -1) {
				if len(capital.FindAllString(word, -1)) >= 5 {
					owners[word] = secret.Name + "/" + key
				}
			}
		}
	}
	return owners
}

// diagnose is for a lab with Ceph, and with nothing wrong.
func (u user) diagnose() {
	u.Helper()
	u.eventually("doctor to find no failure", func() error {
		if out, err := u.try("", "doctor"); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
	secrets, logs := u.secretWords(), map[string]bool{}
	for name, content := range bundletest.Unpack(u, []byte(u.stowage("bundle", "--log-lines=300", "-"))) {
		for word, owner := range secrets {
			if strings.Contains(content, word) {
				u.Errorf("the bundle's %s has part of the Secret %s", name, owner)
			}
		}
		for _, pod := range []string{"stowage-operator", "rook-ceph-mon"} {
			logs[pod] = logs[pod] || strings.Contains(name, "/logs/"+pod)
		}
	}
	u.equal(map[string]bool{"stowage-operator": true, "rook-ceph-mon": true}, logs)
	u.equal(true, len(secrets) > 0)
}
