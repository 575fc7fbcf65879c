package cli_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fenced   = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	indented = regexp.MustCompile(`(?m)^    .*$`)
	codeSpan = regexp.MustCompile("`([^`\n]+)`")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInID  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// roles are the words that cmd/stowage takes before the command line sees them.
var roles = []string{"agent", "brick", "csi", "keeper", "node", "operator", "pool-task"}

// pages gives the text of the README, its neighbours and all of docs/, by path.
func pages(t *testing.T, repository string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(os.DirFS(repository), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && !strings.HasPrefix(path, "docs") {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := os.ReadFile(filepath.Join(repository, path))
		texts[path] = string(text)
		return err
	})
	if err != nil || texts["README.md"] == "" {
		t.Fatalf("read the manual: %v", err)
	}
	return texts
}

// shownIn gives the commands of a page's blocks, and apart from them those of its sentences.
func shownIn(t *testing.T, page string) (blocks, sentences [][]string) {
	t.Helper()
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if slices.Contains([]string{"", "sh", "bash", "console"}, block[1]) {
			blocks = append(blocks, commandsIn(t, block[2])...)
		}
	}
	page = fenced.ReplaceAllString(page, "")
	blocks = append(blocks, commandsIn(t, strings.Join(indented.FindAllString(page, -1), "\n"))...)
	for _, span := range codeSpan.FindAllStringSubmatch(page, -1) {
		sentences = append(sentences, commandsIn(t, strings.ReplaceAll(span[1], `\|`, "|"))...)
	}
	return blocks, slices.DeleteFunc(sentences, func(args []string) bool { return len(args) == 0 || slices.Contains(roles, args[0]) })
}

// onlyNames tells whether a sentence speaks of a command or a flag, and gives no line to type.
func onlyNames(args []string) bool {
	_, rest, _ := newRoot().Find(args)
	return len(rest) == 0 || strings.HasPrefix(rest[len(rest)-1], "-")
}

func TestTheManualsCommandsWork(t *testing.T) {
	tried := 0
	for path, page := range pages(t, withoutACluster(t)) {
		if path == "docs/reference/commands.md" {
			continue // it repeats the help texts
		}
		blocks, sentences := shownIn(t, page)
		for i, args := range slices.Concat(blocks, sentences) {
			err := checkNames(args)
			if i < len(blocks) || !onlyNames(args) {
				err = try(t, args)
				tried++
			}
			if err != nil {
				t.Errorf("%s: stowage %s: %v", path, strings.Join(args, " "), err)
			}
		}
	}
	if t.Logf("tried %d commands", tried); tried < 50 {
		t.Error("most of the manual's commands were not found")
	}
}

// anchors gives the ids that GitHub makes of a page's headings.
func anchors(page string) (ids []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		id := strings.ReplaceAll(notInID.ReplaceAllString(strings.ToLower(link.ReplaceAllString(match[1], "")), ""), " ", "-")
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s-%d", id, seen[id]-1)
		}
		ids = append(ids, id)
	}
	return ids
}

func TestTheManualsLinksResolve(t *testing.T) {
	const repository = "../.."
	all := pages(t, repository)
	for path, page := range all {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(fenced.ReplaceAllString(page, ""), ""), -1) {
			address, err := url.Parse(match[1])
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			if err != nil || address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), address.Path))
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil {
				t.Errorf("%s: the link %s leads to no file", path, match[1])
			} else if address.Fragment != "" && !slices.Contains(anchors(all[target]), address.Fragment) {
				t.Errorf("%s: the link %s leads to no heading", path, match[1])
			}
		}
	}
}
