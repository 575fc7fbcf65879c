package manifest

import (
	"fmt"
	"reflect"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/stowage-dev/stowage/internal/printable"
	"github.com/stowage-dev/stowage/internal/suggest"
)

// Decode reads a document into a pointer to one of our kinds, and refuses a field that the kind lacks.
func (d Document) Decode(object any) error {
	if err := d.checkQuantities(); err != nil {
		return err
	}
	// YAML's reader is the one that takes a number for a field of text.
	err := yaml.UnmarshalStrict(printable.JSON(d.JSON), object)
	if err == nil {
		return nil
	}
	_, kind := d.Kind()
	if _, field, unknown := strings.Cut(err.Error(), "unknown field "); unknown {
		spec, _ := reflect.TypeOf(object).Elem().FieldByName("Spec")
		return fmt.Errorf("%s: unknown field %s%s", kind, field, suggest.Hint(strings.Trim(field, `"`), fieldNames(spec.Type)))
	}
	return fmt.Errorf("%s: %w", kind, err)
}

func fieldNames(t reflect.Type) []string {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		return fieldNames(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for field := range t.Fields() {
		if field.IsExported() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(append(names, name), fieldNames(field.Type)...)
		}
	}
	return names
}
