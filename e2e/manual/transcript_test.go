package manual

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

var record = flag.Bool("record", false, "rewrite the transcripts that are no longer true")

// sceneOrBlock matches a comment that names a scene, or a transcript.
var sceneOrBlock = regexp.MustCompile("(?ms)^<!-- scene: (\\S+) -->$|^```console\n(.*?)^```$")

// TestTranscripts types each "$ " line of a page's console blocks, in order. A comment
// such as <!-- scene: tidied --> begins again in a new home, which that scene prepares.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	testenv.NeedPrograms(t, "git")
	for name, text := range pages(t) {
		if !strings.Contains(text, "\n```console\n") {
			continue
		}
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			if played := play(t, text); *record && played != text {
				testenv.Must(t, os.WriteFile(filepath.Join(top, name), []byte(played), 0o644))
			}
		})
	}
}

// play returns a page with its untrue transcripts replaced. Without -record they are errors.
func play(t *testing.T, page string) string {
	var user *user
	return sceneOrBlock.ReplaceAllStringFunc(page, func(found string) string {
		match := sceneOrBlock.FindStringSubmatch(found)
		scene, shown := match[1], match[2]
		if scene != "" {
			user = newUser(t, scene)
			return found
		}
		if user == nil || !strings.HasPrefix(shown, "$ ") {
			t.Fatalf("a console block needs a scene comment above it, and begins with \"$ \":\n%s", shown)
		}
		var printed string
		for line := range strings.Lines(shown) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				printed += line + user.run(strings.TrimSpace(command))
			}
		}
		if strings.Contains(printed, "…") {
			t.Errorf("choose an example with no clipped line, since where it ends can depend on a time's length:\n%s", printed)
		}
		if steady(printed) == steady(shown) {
			return found
		}
		if !*record {
			t.Errorf("the page shows:\n%s\nbut the program prints:\n%s\nIf that is right, run: go test ./e2e/manual -record", shown, printed)
		}
		return "```console\n" + printed + "```"
	})
}

// unsteady matches what depends on the clock, the machine's speed or its filesystem.
var unsteady = regexp.MustCompile(`\b(\d\d:\d\d|just now|(under a|\d+) (second|minute)s?( ago)?|[\d.]+ (B|[KMGT]iB))\b`)

// steady returns a transcript without those, and without the layout that their lengths decide.
func steady(transcript string) string {
	return unsteady.ReplaceAllString(strings.Join(strings.Fields(transcript), " "), "_")
}

func TestOnlyTheUnsteadyIsIgnored(t *testing.T) {
	t.Parallel()
	const shown = "bcdfgh  today 14:00, just now (under a second): 3 files, 512 B"
	for printed, same := range map[string]bool{
		"bcdfgh today 14:02, 12 seconds\n  ago (1 minute): 3 files, 1.5 KiB": true,
		strings.Replace(shown, "3 files", "4 files", 1):                      false,
		strings.Replace(shown, "bcdfgh", "bcdfgj", 1):                        false,
		shown + "\n(exit status 3)":                                          false,
	} {
		if got := steady(printed) == steady(shown); got != same {
			t.Errorf("%q counts as the same: %v, want %v", printed, got, same)
		}
	}
}
