//go:build linux

package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stowage-dev/stowage/deploy/image"
	"github.com/stowage-dev/stowage/test/lab"
)

func loadCommand() *cobra.Command {
	load := &cobra.Command{Use: "load", Short: "Build an image and put it on every node"}
	load.AddCommand(
		built("stowage", "Stowage, from the working tree", 0, func(ctx context.Context, _ []string) (image.Image, error) {
			return lab.StowageImage(ctx)
		}),
		built("ceph", "Debian's Ceph", 0, func(ctx context.Context, _ []string) (image.Image, error) {
			return lab.CephImage(ctx)
		}),
		built("go NAME:TAG PACKAGE", "A main package by itself", 2, func(ctx context.Context, args []string) (image.Image, error) {
			return lab.GoImage(ctx, args[0], args[1])
		}),
		built("ceph-with NAME:TAG PACKAGE", "A main package on top of Ceph", 2, func(ctx context.Context, args []string) (image.Image, error) {
			return lab.CephImageWith(ctx, args[0], args[1])
		}),
		attached("archive FILE", "An OCI or Docker archive", cobra.ExactArgs(1), func(ctx context.Context, l *lab.Lab, args []string) error {
			return l.LoadArchive(ctx, args[0])
		}),
	)
	return load
}

func built(use, short string, args int, build func(context.Context, []string) (image.Image, error)) *cobra.Command {
	return attached(use, short, cobra.ExactArgs(args), func(ctx context.Context, l *lab.Lab, args []string) error {
		img, err := build(ctx, args)
		if err != nil {
			return err
		}
		if err := l.Load(ctx, img); err != nil {
			return err
		}
		_, err = fmt.Println(img.Name)
		return err
	})
}
