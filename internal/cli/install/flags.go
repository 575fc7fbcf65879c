package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stowage-dev/stowage/internal/hardware"
	"github.com/stowage-dev/stowage/internal/settings"
)

// addSettingFlags declares a flag for each setting, and returns what lays the given ones over other settings.
func addSettingFlags(flags *pflag.FlagSet) func(settings.Settings) settings.Settings {
	defaults := settings.Default()
	var result settings.Settings
	setters := map[string]func(){}
	text := func(name string, field *string, byDefault, usage string) {
		given := flags.String(name, byDefault, usage)
		setters[name] = func() { *field = *given }
	}
	list := func(name string, field *[]string, usage string) {
		given := flags.StringSlice(name, nil, usage+`; "" for none`)
		setters[name] = func() { *field = slices.Compact(slices.Sorted(slices.Values(*given))) }
	}
	text("stowage-namespace", &result.Namespace, defaults.Namespace, "namespace for Stowage's pods")
	text("image-pull-policy", (*string)(&result.PullPolicy), string(defaults.PullPolicy), "Always, IfNotPresent or Never")
	list("image-pull-secrets", &result.PullSecrets, "Secrets in Stowage's namespace to pull images with")
	text("operator-service-account", &result.ServiceAccounts.Operator, defaults.ServiceAccounts.Operator, "service account of the operator")
	text("agent-service-account", &result.ServiceAccounts.Agent, defaults.ServiceAccounts.Agent, "service account of the agents")
	text("task-service-account", &result.ServiceAccounts.Task, defaults.ServiceAccounts.Task, "service account of node tasks and the Ceph client")
	text("provisioner-service-account", &result.ServiceAccounts.Provisioner, defaults.ServiceAccounts.Provisioner, "service account of the pools' provisioner")
	text("node-plugin-service-account", &result.ServiceAccounts.NodePlugin, defaults.ServiceAccounts.NodePlugin, "service account of the pools' node plugin")
	text("keeper-service-account", &result.ServiceAccounts.Keeper, defaults.ServiceAccounts.Keeper, "service account of the core keepers")
	text("kubelet-dir", &result.KubeletDir, defaults.KubeletDir, "the kubelet's folder on the nodes")
	text("log-level", &result.LogLevel, defaults.LogLevel, "debug, info, warn or error")
	list("allow-devices", &result.AllowDevices, "kinds of device that may be used as disks, out of "+strings.Join(hardware.OptIns, ", "))
	image := flags.String("image", "", `Stowage's image; "" follows this program's version, now `+defaults.Image)
	setters["image"] = func() { result.Image, result.ImageChosen = cmp.Or(*image, defaults.Image), *image != "" }

	return func(base settings.Settings) settings.Settings {
		result = base
		for name, set := range setters {
			if flags.Changed(name) {
				set()
			}
		}
		return result
	}
}
