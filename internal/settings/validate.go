package settings

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stowage-dev/stowage/internal/hardware"
)

// imageReference takes milliseconds to compile, which every start of the program would pay.
var imageReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w\[][\w.:/@\[\]-]{0,511}$`) })

// Validate names every setting that could not work.
func (s Settings) Validate() error {
	var faults []error
	check := func(ok bool, setting, value, want string) {
		if !ok {
			faults = append(faults, fmt.Errorf("the %s %q must be %s", setting, value, want))
		}
	}
	oneOf := func(setting, value string, allowed ...string) {
		check(slices.Contains(allowed, value), setting, value, "one of "+strings.Join(allowed, ", "))
	}
	const objectName = "a name of lower-case letters, digits, dots and dashes"
	check(len(validation.IsDNS1123Label(s.Namespace)) == 0, "namespace", s.Namespace, "at most 63 lower-case letters, digits and dashes")
	check(imageReference().MatchString(s.Image), "image", s.Image, "a reference such as registry.example/stowage:v1.0.0")
	oneOf("pull policy", string(s.PullPolicy), "Always", "IfNotPresent", "Never")
	for _, secret := range s.PullSecrets {
		check(len(validation.IsDNS1123Subdomain(secret)) == 0, "pull secret", secret, objectName)
	}
	accounts := []string{s.ServiceAccounts.Operator, s.ServiceAccounts.Agent, s.ServiceAccounts.Task, s.ServiceAccounts.Provisioner, s.ServiceAccounts.NodePlugin, s.ServiceAccounts.Keeper}
	for i, account := range accounts {
		check(len(validation.IsDNS1123Subdomain(account)) == 0, "service account", account, objectName)
		check(slices.Index(accounts, account) == i, "service account", account, "used by one role only, as each has its own rights")
	}
	check(path.IsAbs(s.KubeletDir) && !strings.Contains(s.KubeletDir, "$"), "kubelet folder", s.KubeletDir,
		"an absolute path with no $, which the kubelet would expand in our pods' arguments")
	oneOf("log level", s.LogLevel, "debug", "info", "warn", "error")
	for _, transport := range s.AllowDevices {
		oneOf("kind of device", transport, hardware.OptIns...)
	}
	return errors.Join(faults...)
}
