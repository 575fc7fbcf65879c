package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)` + word + `$`)
	// openAnnotation is one that Stowage, Rook or Kubernetes wrote. Other tools keep whole copies of objects in theirs.
	openAnnotation = regexp.MustCompile(`^([a-z0-9.-]+\.)?(stowage\.dev|rook\.io|kubernetes\.io|k8s\.io)/`)
	// openFields end like a secret's name, but only name a label, or say where a secret is.
	openFields = []string{"key", "topologyKey", "matchLabelKeys", "mismatchLabelKeys", "imagePullSecrets", "pullSecrets", "serviceAccountToken"}
)

// Value returns a copy of decoded JSON, such as a Kubernetes object, without its secrets.
func Value(value any) any { return clean(value, false) }

// clean hides all text and numbers where secret is true.
func clean(value any, secret bool) any {
	switch v := value.(type) {
	case map[string]any:
		return cleanFields(v, secret)
	case []any:
		return cleanItems(v, secret)
	case nil, bool:
		return v
	case string:
		if !secret || v == "" {
			return Text(v)
		}
	default:
		if !secret {
			return v
		}
	}
	return Hidden
}

func cleanFields(fields map[string]any, secret bool) map[string]any {
	// A name with a value is an environment variable, or a probe's header.
	_, named := fields["name"]
	cleaned := make(map[string]any, len(fields))
	for name, value := range fields {
		annotations, isMap := value.(map[string]any)
		switch {
		case name == "managedFields":
		case name == "annotations" && isMap:
			cleaned[name] = cleanAnnotations(annotations)
		case name == "value" && named:
			cleaned[name] = clean(value, true)
		default:
			// A volume's `secret` says which Secret to mount.
			isSecret := secretName.MatchString(name) && !slices.Contains(openFields, name) && (name != "secret" || !isMap)
			cleaned[name] = clean(value, secret || isSecret)
		}
	}
	return cleaned
}

// cleanItems also hides the argument after a flag such as --password.
func cleanItems(items []any, secret bool) []any {
	cleaned := make([]any, len(items))
	afterFlag := false
	for i, item := range items {
		cleaned[i] = clean(item, secret || afterFlag)
		flag, _ := item.(string)
		afterFlag = strings.HasPrefix(flag, "-") && secretName.MatchString(flag)
	}
	return cleaned
}

func cleanAnnotations(annotations map[string]any) map[string]any {
	cleaned := make(map[string]any, len(annotations))
	for name, value := range annotations {
		// Rook keeps the annotations for each daemon under the daemon's type.
		if inner, ok := value.(map[string]any); ok {
			cleaned[name] = cleanAnnotations(inner)
		} else if !strings.Contains(name, "last-applied") {
			cleaned[name] = clean(value, !openAnnotation.MatchString(name) || secretName.MatchString(name))
		}
	}
	return cleaned
}
