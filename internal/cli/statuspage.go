package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
)

// A statusPage prints the status. Unless full, it is short enough for a screen.
type statusPage struct {
	g     *guard.Guard
	style term.Style
	full  bool
}

// few is how many items of a list are shown unless the page is full.
func (p statusPage) few(n int) int {
	if p.full {
		return n
	}
	return min(n, 3)
}

func (p statusPage) path(path string) string { return term.Path(path, p.g.Home) }

func (p statusPage) alarm(text string) { fmt.Println("  " + p.style.Red("! "+text)) }

func (p statusPage) running(st *guard.Status) {
	for _, s := range st.Live {
		fmt.Printf("Session %s is running in %s.\n", report.SessionName(s, p.g.Now().Sub(s.Began)), p.path(s.Workspace))
	}
	if st.Daemon {
		fmt.Println("The daemon is running, and takes snapshots on schedule.")
	} else if len(st.Live) == 0 {
		fmt.Println("No session or daemon is running, so no snapshots are being taken.")
	}
}

func (p statusPage) roots(roots []guard.RootStatus) {
	others := slices.DeleteFunc(slices.Clone(roots), func(r guard.RootStatus) bool { return r.Current })
	// A root in trouble is shown wherever it is in the list.
	troubled := func(r guard.RootStatus) bool { return r.Problem != nil || r.Deletion != nil && !r.Restored }
	hidden := 0
	fmt.Println()
	for _, r := range roots {
		if r.Current || p.full || troubled(r) || slices.ContainsFunc(others[:p.few(len(others))], func(o guard.RootStatus) bool { return o.Path == r.Path }) {
			p.root(&r)
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		fmt.Printf("… and %s: snapguard status --full\n", term.Count(int64(hidden), "other root"))
	}
}

func (p statusPage) root(r *guard.RootStatus) {
	name, now, path := p.style.Bold(p.path(r.Path)), p.g.Now(), term.ShellPath(r.Path, p.g.Home)
	arg := path + p.g.Flags
	switch {
	case r.Around != nil:
		fmt.Printf("%s  only as part of %s, in %s\n", name, p.path(r.Around.Root(r.Path).Path), describe(p.g, r.Around))
		return
	case r.Last == nil:
		fmt.Printf("%s  %s\n  Take one with: snapguard snapshot %s\n", name, p.style.Red("NOT protected: no snapshot."), arg)
		return
	}
	facts := []string{string(r.Last.ID) + " (" + term.Moment(r.Last.Time, now) + ")", "by " + strings.Join(backendsOf(r.Root), " and ")}
	if totals := r.Root.Totals(); totals.Counted {
		facts = append(facts, term.Count(totals.Files, "file"), term.Size(totals.Bytes))
	}
	fmt.Printf("%s  %s\n", name, strings.Join(facts, ", "))
	if r.Checked.Sub(r.Last.Time) > time.Minute {
		fmt.Printf("  found unchanged %s\n", term.Moment(r.Checked, now))
	}
	if r.Problem != nil {
		p.alarm("That snapshot cannot be read. See: snapguard verify")
	}
	if d := r.Deletion; r.Restored {
		fmt.Printf("  restored since, after a mass deletion; to see what is still missing:\n    snapguard diff %s%s -- %s\n", d.Before, p.g.Flags, path)
	} else if d != nil {
		p.alarm(fmt.Sprintf("A mass deletion took %s.\n    Go back with: snapguard restore %s %s", term.Count(d.Files, "file"), d.Before, arg))
	} else if r.Gone {
		fmt.Println("  no longer exists")
	}
	for _, part := range r.Root.Parts {
		if part.Fallback != "" && (r.Current || p.full) {
			fmt.Printf("  %s is kept by %s, since %s; see snapguard doctor\n", p.path(part.Path), part.Backend, term.Clean(part.Fallback))
		}
	}
	p.gaps(r)
}

func (p statusPage) gaps(r *guard.RootStatus) {
	for _, group := range groupGaps(r.Gaps) {
		total := term.Count(int64(len(group.gaps)), "path")
		if group.bytes > 0 {
			total += ", " + term.Size(group.bytes)
		}
		heading := fmt.Sprintf("not covered, %s: %s", group.reason, total)
		if !group.reason.ByRule() {
			heading = p.style.Yellow(heading)
		}
		if fmt.Println("  " + heading); !r.Current && !p.full {
			continue
		}
		var shares []guard.Share
		for _, gap := range group.gaps[:p.few(len(group.gaps))] {
			shares = append(shares, guard.Share{Path: gap.Path, Bytes: gap.Size})
		}
		p.shares(shares, len(group.gaps)-len(shares))
	}
}

// shares lists paths with their sizes, on one line where they fit.
func (p statusPage) shares(shares []guard.Share, more int) {
	var items []string
	for _, share := range shares {
		item := p.path(share.Path)
		if share.Bytes > 0 {
			item += " (" + term.Size(share.Bytes) + ")"
		}
		items = append(items, item)
	}
	if more > 0 {
		items = append(items, "and "+term.Number(int64(more))+" more")
	}
	line := "    " + strings.Join(items, ", ")
	if term.Width(line) > p.style.Width {
		line = "    " + strings.Join(items, "\n    ")
	}
	fmt.Println(line)
}

func (p statusPage) store(st *guard.Status) {
	s, name := st.Store, p.style.Bold("Store")
	if s == nil {
		fmt.Printf("\n%s  none yet; it will be in %s\nProtect an agent's run with: snapguard wrap COMMAND\n", name, p.path(p.g.Store))
		return
	}
	fmt.Printf("\n%s  %s of a budget of %s, in %s\n", name, term.Size(s.Used), term.Size(s.Budget), p.path(p.g.Store))
	verified := "never verified"
	if !s.Verified.IsZero() {
		verified = "verified " + term.Clock(s.Verified, p.g.Now())
	}
	fmt.Printf("  %s, %s pinned; %s; the disk has %s free\n",
		term.Count(int64(s.Snapshots), "snapshot"), term.Number(int64(s.Pinned)), verified, term.Size(s.Free))
	p.room(st.Roots)
	fmt.Printf("  outside the budget: %s of catalog, reserve and snapguard itself\n", term.Size(s.Fixed))
	if s.Shares {
		fmt.Println("  and what clones and native snapshots hold of files that have changed since")
	}
	if s.VerifyFailed {
		p.alarm("The last verify found damage. See: snapguard verify")
	}
	if s.Used >= s.Budget {
		p.alarm("It has reached store.max_size. Raise that, or make room with: snapguard prune" + p.g.Flags)
	}
	if s.Free <= s.Floor {
		p.alarm("The disk is down to store.min_free (" + term.Size(s.Floor) + "), so nothing more is stored.")
	}
	if !s.Sealed {
		p.alarm("It is not sealed (store.seal), so rm -rf can empty it.")
	}
	if s.Expired > 0 {
		fmt.Printf("  Drop %s with: snapguard prune%s\n", term.Count(int64(s.Expired), "expired snapshot"), p.g.Flags)
	}
}

// room tells which roots take the most of the store, and what in them.
func (p statusPage) room(roots []guard.RootStatus) {
	roots = slices.DeleteFunc(slices.Clone(roots), func(r guard.RootStatus) bool { return r.Newest+r.History == 0 })
	slices.SortStableFunc(roots, func(a, b guard.RootStatus) int { return cmp.Compare(b.Newest+b.History, a.Newest+a.History) })
	for i, r := range roots[:p.few(len(roots))] {
		line := fmt.Sprintf("  %s takes %s", p.path(r.Path), term.Size(r.Newest+r.History))
		if r.History > 0 {
			line += " (" + term.Size(r.History) + " of it history)"
		}
		if len(r.Largest) == 0 || i > 0 && !p.full {
			fmt.Println(line)
			continue
		}
		fmt.Println(line + "; largest, uncompressed:")
		p.shares(r.Largest, 0)
	}
}
