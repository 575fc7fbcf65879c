package service

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stowage-dev/stowage/internal/ceph/spec"
)

// configAnnotation lists the Ceph options that specs have set. Other people's are neither exported nor removed.
func (k kind) configAnnotation() string { return "stowage.dev/" + k.typ + "-config" }

var optionName = regexp.MustCompile(`^\w[\w./-]*$`)

// configObjection keeps an option from becoming others: Rook writes them into an INI file, which Ceph reads by lines.
func configObjection(config map[string]spec.Scalar) string {
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if !optionName.MatchString(name) {
			return fmt.Sprintf("%.80q is not the name of an option, which has only letters, digits, '_', '.', '/' and '-'", name)
		}
		if strings.ContainsAny(config[name].String(), "\r\n\x00") {
			return fmt.Sprintf("Rook passes an option on as one line, and the value of %.80s has more; set it with `ceph config set`", name)
		}
	}
	return ""
}

// configOf returns the options that the last spec set.
func (k kind) configOf(object *unstructured.Unstructured) map[string]spec.Scalar {
	options, _ := k.config.get(object).(map[string]any)
	var config map[string]spec.Scalar
	for _, name := range strings.Fields(object.GetAnnotations()[k.configAnnotation()]) {
		if value, set := options[name].(string); set {
			if config == nil {
				config = map[string]spec.Scalar{}
			}
			config[name] = spec.Text(value)
		}
	}
	return config
}

func (p *planner) configure() {
	had, want := p.kind.configOf(p.object), p.Spec.Config
	if maps.EqualFunc(had, want, func(a, b spec.Scalar) bool { return a.String() == b.String() }) {
		return
	}
	options, _ := p.kind.config.get(p.object).(map[string]any)
	if options == nil {
		options = map[string]any{}
	}
	for _, name := range slices.Sorted(maps.Keys(had)) {
		if _, stays := want[name]; !stays {
			delete(options, name)
			p.warnf("Rook no longer sets %s, but Ceph keeps its value until you run `ceph config rm`", name)
		}
	}
	for name, value := range want {
		options[name] = value.String()
	}
	if p.kind.config.set(p.object, options); len(options) == 0 {
		p.kind.config.remove(p.object)
	}
	annotate(p.object, p.kind.configAnnotation(), strings.Join(slices.Sorted(maps.Keys(want)), " "))
}
