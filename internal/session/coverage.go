package session

import (
	"fmt"
	"strings"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// announce says what a first capture of home is about to store, unless that is
// too little to notice.
func (h *helper) announce(s guard.Survey) {
	if s.Complete && s.Files < 1000 && s.Bytes < 50<<20 {
		return
	}
	size := term.Count(s.Files, "file") + ", " + term.Size(s.Bytes)
	if !s.Complete {
		size = "at least " + size
	}
	lines := []string{"first run: saving home too (" + size + ").", "It is compressed, caches are left out, and later runs save only what changed."}
	var largest []string
	for _, share := range s.Largest {
		if share.Bytes > s.Bytes/100 {
			largest = append(largest, term.Path(share.Path, h.g.Home)+" "+term.Size(share.Bytes))
		}
	}
	if len(largest) > 0 {
		lines = append(lines, "Largest: "+strings.Join(largest, ", ")+".")
	}
	if space, err := h.g.Space(); err == nil {
		lines = append(lines, "The store, "+term.Path(h.g.Store, h.g.Home)+", will take at most "+term.Size(space.Used+max(space.Room(), 0))+".")
	}
	lines = append(lines, "To save less: home.exclude in "+term.Path(h.g.Config.Path, h.g.Home)+", or --no-home.")
	h.tell(strings.Join(lines, "\n  "))
}

// tellGaps says, before the command starts, what the start snapshot lacks.
func (h *helper) tellGaps(start *guard.Taken) {
	if len(start.NewGaps) > 0 {
		h.warn(h.gaps("NOT protected", start.NewGaps))
	}
	for _, root := range start.Snapshot.Roots {
		if left := root.Totals(); left.Pending > 0 {
			h.tell(fmt.Sprintf("the rest of %s (%s or more) is being saved in the background.\n  Until a file has been reached, it is not protected.",
				term.Path(root.Path, h.g.Home), term.Size(left.PendingBytes)))
		}
	}
}

func (h *helper) gaps(what string, gaps []snap.Gap) string {
	text := fmt.Sprintf("%s: %s (%s)", what, term.Path(gaps[0].Path, h.g.Home), gaps[0].Reason)
	if len(gaps) > 1 {
		text += " and " + term.Count(int64(len(gaps)-1), "more path")
	}
	return text + ". See: snapguard status"
}
