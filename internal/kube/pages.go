package kube

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 500

// EachPage lists a kind that may have many thousands of objects, and holds one page of them at a time.
// The pages are of one moment. c must not read from a cache.
func EachPage[T any, List interface {
	*T
	client.ObjectList
}](ctx context.Context, c client.Reader, visit func(List)) error {
	for next := ""; ; {
		page := List(new(T))
		if err := c.List(ctx, page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		visit(page)
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}
