package faults

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

type verb string

const (
	read      verb = "read" // dry runs too
	create    verb = "create"
	change    verb = "change"
	apply     verb = "apply"
	remove    verb = "delete"
	removeAll verb = "delete all"
	command   verb = "command" // to something other than the API server
)

// key names an object, or without a name a whole kind.
type key struct {
	schema.GroupVersionKind
	client.ObjectKey
}

func (k key) String() string {
	return strings.TrimSpace(k.Kind + " " + strings.TrimPrefix(k.ObjectKey.String(), "/"))
}

func kindOf(object runtime.Object, scheme *runtime.Scheme) schema.GroupVersionKind {
	kind, _ := apiutil.GVKForObject(object, scheme) // the client refuses an unknown kind by itself
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	return kind
}

// keyIn drops the namespace from the name of an object that has none, as a client does.
func keyIn(c client.Client, object client.Object, name client.ObjectKey) key {
	if namespaced, err := c.IsObjectNamespaced(object); err == nil && !namespaced {
		name.Namespace = ""
	}
	return key{kindOf(object, c.Scheme()), name}
}

// call is one request, not yet sent.
type call struct {
	verb verb
	key  key
	// object gets the answer. It is nil for a list, a dry run and a command.
	object client.Object
	send   func(client.Object) error
	// ask makes the same read of another reader.
	ask func(client.Reader) error
}

// intercept returns c with every request handed to do.
func intercept(c client.WithWatch, do func(call) error) client.WithWatch {
	write := func(v verb, object client.Object, dryRun []string, send func(client.Object) error) error {
		target := keyIn(c, object, client.ObjectKeyFromObject(object))
		if len(dryRun) > 0 {
			return do(call{verb: read, key: target, send: func(client.Object) error { return send(object) }})
		}
		return do(call{verb: v, key: target, object: object, send: send})
	}
	query := func(target key, object client.Object, ask func(client.Reader) error) error {
		return do(call{read, target, object, func(client.Object) error { return ask(c) }, ask})
	}
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, name client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
			target := keyIn(c, obj, name)
			return query(target, obj, func(from client.Reader) error { return from.Get(ctx, target.ObjectKey, obj, opts...) })
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			return query(key{GroupVersionKind: kindOf(list, c.Scheme())}, nil, func(from client.Reader) error { return from.List(ctx, list, opts...) })
		},
		Create: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return write(create, obj, new(client.CreateOptions).ApplyOptions(opts).DryRun, func(o client.Object) error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return write(change, obj, new(client.UpdateOptions).ApplyOptions(opts).DryRun, func(o client.Object) error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, _ client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return write(change, obj, new(client.PatchOptions).ApplyOptions(opts).DryRun, func(o client.Object) error { return c.Patch(ctx, o, patch, opts...) })
		},
		Apply: func(ctx context.Context, _ client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			target := &unstructured.Unstructured{}
			if err := convert(obj, target); err != nil {
				return err
			}
			return write(apply, target, new(client.ApplyOptions).ApplyOptions(opts).DryRun, func(client.Object) error { return c.Apply(ctx, obj, opts...) })
		},
		Delete: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return write(remove, obj, new(client.DeleteOptions).ApplyOptions(opts).DryRun, func(o client.Object) error { return c.Delete(ctx, o, opts...) })
		},
		DeleteAllOf: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteAllOfOption) error {
			return write(removeAll, obj, nil, func(o client.Object) error { return c.DeleteAllOf(ctx, o, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, _ client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			return write(change, obj, new(client.SubResourceUpdateOptions).ApplyOptions(opts).DryRun,
				func(o client.Object) error { return c.SubResource(name).Update(ctx, o, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, _ client.Client, name string, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			return write(change, obj, new(client.SubResourcePatchOptions).ApplyOptions(opts).DryRun,
				func(o client.Object) error { return c.SubResource(name).Patch(ctx, o, patch, opts...) })
		},
	})
}

// convert copies between the typed, unstructured and metadata forms of an object.
func convert(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
