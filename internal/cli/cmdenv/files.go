package cmdenv

import "github.com/spf13/pflag"

// AddFiles declares -f and Ceph's -i, which mean the same.
func AddFiles(flags *pflag.FlagSet, paths *[]string) {
	add := func(path string) error {
		*paths = append(*paths, path)
		return nil
	}
	flags.FuncP("filename", "f", "`file` to read, or - for standard input; may be repeated", add)
	flags.FuncP("in-file", "i", "Ceph's name for --filename `file`", add)
}
