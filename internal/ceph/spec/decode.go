package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/stowage-dev/stowage/internal/suggest"
)

// member is one field of a JSON object.
type member struct {
	name  string
	value json.RawMessage
}

// members splits an object, in the order written: of two settings of a field, Ceph takes the later.
func members(data []byte) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return nil, fmt.Errorf("must be a mapping, not %s", describe(data))
	}
	var all []member
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		next := member{name: fmt.Sprint(name)}
		if err := decoder.Decode(&next.value); err != nil {
			return nil, err
		}
		all = append(all, next)
	}
	return all, nil
}

func has(all []member, name string) bool {
	return slices.ContainsFunc(all, func(m member) bool { return m.name == name })
}

// form maps the field names that an object may have to the variables that receive them.
type form map[string]reflect.Value

// formOf gathers the tagged fields of the structs that targets point to.
func formOf(targets ...any) form {
	f := form{}
	for _, target := range targets {
		value := reflect.ValueOf(target).Elem()
		for i := range value.NumField() {
			if name, _, _ := strings.Cut(value.Type().Field(i).Tag.Get("json"), ","); name != "" && name != "-" {
				f[name] = value.Field(i)
			}
		}
	}
	return f
}

func (f form) add(name string, target any) { f[name] = reflect.ValueOf(target).Elem() }

// fill is stricter than encoding/json: names are case-sensitive, and an unknown one is an error.
func (f form) fill(all []member) error {
	for _, m := range all {
		field, ok := f[m.name]
		if !ok {
			return f.unknown(m.name)
		}
		if err := set(field, m.value); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

func (f form) unknown(name string) error {
	known := slices.Sorted(maps.Keys(f))
	hint := suggest.Hint(name, known)
	if hint == "" {
		hint = "; the fields here are " + strings.Join(known, ", ")
	}
	return fmt.Errorf("unknown field %.80q%s", name, hint)
}

// decodeObject fills a struct from a JSON object that must have the required fields.
func decodeObject(data []byte, target any, required ...string) error {
	all, err := members(data)
	if err != nil {
		return err
	}
	if err := formOf(target).fill(all); err != nil {
		return err
	}
	for _, name := range required {
		if !has(all, name) {
			return fmt.Errorf("the field %s is missing", name)
		}
	}
	return nil
}

func set(field reflect.Value, data json.RawMessage) error {
	var number float64
	if !isNull(data) && json.Unmarshal(data, &number) == nil {
		switch {
		case field.Kind() == reflect.Bool && (number == 0 || number == 1):
			field.SetBool(number == 1)
			return nil
		case number == math.Trunc(number) && math.Abs(number) <= math.MaxInt32:
			data = fmt.Appendf(nil, "%d", int(number)) // 2.0 is a whole number too
		}
	}
	err := json.Unmarshal(data, field.Addr().Interface())
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Type != field.Type() && field.Kind() != reflect.Pointer {
			return fmt.Errorf("has a %s where %s belongs", mismatch.Value, expected(mismatch.Type))
		}
		return fmt.Errorf("must be %s, not %s", expected(mismatch.Type), describe(data))
	}
	return err
}

func expected(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Int, reflect.Int32:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.String:
		return "text (in quotes, if it looks like a number)"
	case reflect.Slice:
		return "a list"
	default:
		return "a mapping"
	}
}

func describe(data []byte) string {
	switch data = bytes.TrimSpace(data); {
	case len(data) == 0 || isNull(data):
		return "nothing"
	case data[0] == '{':
		return "a mapping"
	case data[0] == '[':
		return "a list"
	case isText(data):
		return fmt.Sprintf("the text %.60s", data)
	default:
		return fmt.Sprintf("%.60s", data)
	}
}

func isNull(data []byte) bool { return string(data) == "null" }
func isText(data []byte) bool { return len(data) > 0 && data[0] == '"' }
