// Command tool prints the path of a development program, which it installs first if need be.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/stowage-dev/stowage/test/tools"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: tool NAME")
		os.Exit(2)
	}
	path, err := tools.Path(context.Background(), os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, "tool:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}
