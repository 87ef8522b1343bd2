package merge_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/merge"
)

func FuzzMiddleHunks(f *testing.F) {
	long := strings.Repeat("line\n", 200)
	f.Add(long+"a\n"+long, long+"b\nc\n"+long)
	f.Add("a\nb\n", "a\nab\n")
	f.Add("a\na\n", "a\na\na")
	f.Add("", "a")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, "\x00") {
			return
		}
		hunks, err := merge.MiddleHunks([]byte(before), []byte(after))
		if got := merge.TakeBack([]byte(after), hunks); err != nil || string(got) != before {
			t.Fatalf("taking back %+v gives %q, %v", hunks, got, err)
		}
		for _, hunk := range hunks {
			for text, lines := range map[*string]merge.Lines{&before: hunk.Before, &after: hunk.After} {
				above := []byte(*text)[:lines.Offset]
				if lines.Count > 0 && (lines.First != bytes.Count(above, []byte("\n")) || len(above) > 0 && above[len(above)-1] != '\n') {
					t.Fatalf("%+v does not begin at its line of %q", lines, *text)
				}
			}
		}
	})
}
