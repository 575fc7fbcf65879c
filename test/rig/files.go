//go:build linux

package rig

import (
	"fmt"
	"time"
)

const writeFiles = `
dir=$1 size=$2 blocks=$3 pause=$4
mkdir -p "$dir"
exec 3>>"$dir/journal"
for ((i = 0; ; i++)); do
  name=file-$((i / blocks)) block=$((i % blocks))
  ((block)) || : >/tmp/copy
  head -c "$size" /dev/urandom >>/tmp/copy
  dd if=/tmp/copy of="$dir/$name" bs="$size" skip=$block seek=$block conv=fsync,notrunc status=none
  echo $i >&3
  sync /dev/fd/3
  sum=$(sha256sum </tmp/copy)
  echo "$name $(((block + 1) * size)) ${sum::64}"
  read -rt "$pause" || (($? > 128)) || exit 0
done`

const checkFiles = `
cd "$1"
declare -A sizes sums
while read -r name size sum; do sizes[$name]=$size sums[$name]=$sum; done
((${#sums[@]}))
for name in "${!sums[@]}"; do
  [ "$(head -c "${sizes[$name]}" "$name" | sha256sum)" = "${sums[$name]}  -" ] || { echo "$1/$name is not as written" >&2; exit 1; }
done
seq 0 $(($2 - 1)) | cmp - <(head -n "$2" journal) >&2`

// FileWriter is a program that adds a random block to a file in dir after each pause, and a line to a journal that
// it keeps open. A file with that many blocks is followed by a new one. Only once fsync has returned does it print
// the file's name, size and checksum. It ends at the first error, or with its standard input.
func FileWriter(dir string, size, blocks int, pause time.Duration) []string {
	return bash(writeFiles, dir, fmt.Sprint(size), fmt.Sprint(blocks), fmt.Sprint(pause.Seconds()))
}

// FileChecker is a program that checks the lines of a FileWriter on its standard input, and the journal's first count entries.
func FileChecker(dir string, count int) []string { return bash(checkFiles, dir, fmt.Sprint(count)) }

func bash(script string, args ...string) []string {
	return append([]string{"bash", "-euo", "pipefail", "-c", script, "script"}, args...)
}
