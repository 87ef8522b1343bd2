package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) []string {
	var names []string
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestLinks(t *testing.T) {
	t.Parallel()
	all := pages(t)
	for name, text := range all {
		prose := span.ReplaceAllString(fenced.ReplaceAllString(text, ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := name
			if file != "" {
				target = filepath.Join(filepath.Dir(name), file)
			}
			_, err := os.Stat(filepath.Join(top, target))
			switch {
			case err != nil:
				t.Errorf("%s links to %s: %v", name, match[1], err)
			case all[target] == "" && !strings.HasPrefix(target, "docs/"):
				t.Errorf("%s links to %s, which the packages do not ship", name, match[1])
			case anchor != "" && !slices.Contains(anchors(all[target]), anchor):
				t.Errorf("%s links to %s, but that page has only %q", name, match[1], anchors(all[target]))
			}
		}
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	t.Parallel()
	all := pages(t)
	for name := range all {
		file, inManual := strings.CutPrefix(name, "docs/")
		if inManual && file != "README.md" && !strings.Contains(all["docs/README.md"], "]("+file+")") {
			t.Errorf("docs/README.md does not list %s", file)
		}
	}
}
