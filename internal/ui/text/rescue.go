package text

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// rescueNotes tell what became of the large files that were deleted.
func (p Page) rescueNotes(r capture.Rescue) (notes []string) {
	const listed = 5
	if r.Files > 0 {
		notes = append(notes, fmt.Sprintf("Rescued %s (%s) from deletion.", count(r.Files, "large file"), textfmt.Size(r.Bytes)))
	}
	if len(r.Lost) > 0 {
		lines := []string{"Could NOT rescue " + count(len(r.Lost), "large file") + ":"}
		for _, file := range r.Lost[:min(len(r.Lost), listed)] {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", p.path(file.Path), textfmt.Size(file.Size), p.obstacle(file)))
		}
		if len(r.Lost) > listed {
			lines = append(lines, fmt.Sprintf("and %s more: %s lists them", number(len(r.Lost)-listed), p.command("diff", "--json")))
		}
		notes = append(notes, strings.Join(lines, "\n  "))
	}
	return notes
}

func (p Page) obstacle(file capture.Unrescued) string {
	switch file.Why {
	case capture.NoRoomForIt:
		return "no room within store.max_size and store.min_free"
	case capture.WrittenTo:
		return "it had been written to"
	case capture.TooManyToHold:
		return "there were too many to hold open"
	case capture.OnOtherFilesystem:
		return "files are not held open on its filesystem"
	case capture.GoneTooSoon:
		return "it went before it could be held open"
	default:
		return p.Cause(file.Err)
	}
}

func tooManyToHold(e *capture.TooManyToHoldError) *Failure {
	advice := ""
	if e.CanBeRaised {
		advice = " To hold more, raise the hard limit on open files (ulimit -Hn)."
	}
	return failure(Failed, "only %s can be held open, so %s more would be lost if deleted.%s",
		count(e.Held, "large file"), number(e.Left), advice)
}
