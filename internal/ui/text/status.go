package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// Status is the page of the status command. Unless full, it is short enough for a screen.
// hooks are doctor's findings about those.
func (p Page) Status(st *doctor.Status, hooks []Finding, full bool) string {
	page := statusPage{Page: p, full: full}
	page.running(st)
	for _, f := range hooks {
		if f.IsFault() {
			page.alarm("%s. See: %s", strings.TrimSuffix(textfmt.Clean(f.Message), "."), p.command("doctor"))
		}
	}
	page.out.add("")
	page.roots(st.Roots)
	page.out.add("")
	page.store(st)
	page.vault(st)
	return page.out.String()
}

type statusPage struct {
	Page
	full bool
	out  lines
}

// shown returns how many of a list's n items the page shows.
func (p *statusPage) shown(n int) int {
	if p.full {
		return n
	}
	return min(n, 3)
}

func (p *statusPage) alarm(format string, args ...any) {
	p.out.add("  " + p.Style.Red("! "+fmt.Sprintf(format, args...)))
}

func (p *statusPage) running(st *doctor.Status) {
	for _, s := range st.Live {
		p.out.addf("Session %s is running in %s.", report.SessionName(s, p.Now.Sub(s.Began)), p.path(s.Workspace))
	}
	switch st.Daemon.State {
	case repo.DaemonWorking:
		p.out.add("The daemon is running, and takes snapshots on schedule.")
	case repo.NoDaemon:
		if len(st.Live) == 0 {
			p.out.add("No session or daemon is running, so no snapshots are being taken.")
		}
	default:
		p.out.add(p.Style.Red("! The daemon " + p.daemonTrouble(st.Daemon) + "."))
		command, _ := p.fix(doctor.DaemonTrouble(st.Daemon))
		p.out.add("  To mend it: " + command)
	}
}

// roots shows the current roots, the first few others, and any that is in trouble.
func (p *statusPage) roots(roots []doctor.RootStatus) {
	others, hidden := 0, 0
	for _, r := range roots {
		if !r.Current {
			others++
		}
		inTrouble := r.Problem != nil || (r.Deletion != nil && !r.Restored)
		if r.Current || inTrouble || others <= p.shown(len(roots)) {
			p.root(&r)
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		p.out.addf("… and %s: %s", count(hidden, "other root"), p.command("status", "--full"))
	}
}

func (p *statusPage) root(r *doctor.RootStatus) {
	name := p.Style.Bold(p.path(r.Path))
	if r.Around != nil {
		p.out.addf("%s  only as part of %s, in %s", name, p.path(r.Around.Root(r.Path).Path), p.describe(r.Around))
		return
	}
	if r.Last == nil {
		p.out.addf("%s  %s", name, p.Style.Red("NOT protected: no snapshot."))
		p.out.addf("  Take one with: %s", p.command("snapshot").Paths(r.Path))
		return
	}
	line := fmt.Sprintf("%s  %s (%s), by %s", name, r.Last.ID, textfmt.Moment(r.Last.Time, p.Now), backendsOf(r.Root))
	totals := r.Root.Totals()
	if totals.Counted {
		line += ", " + textfmt.Count(totals.Files, "file") + ", " + textfmt.Size(totals.Bytes)
	}
	if r.Scheduled && r.Role == snap.Workspace {
		line += ", on the schedule"
	}
	p.out.add(line)
	if r.Checked.Sub(r.Last.Time) > time.Minute {
		p.out.add("  found unchanged " + textfmt.Moment(r.Checked, p.Now))
	}
	p.trouble(r)
	for _, part := range r.Root.Parts {
		if part.Fallback != "" && (r.Current || p.full) {
			p.out.addf("  %s is kept by %s, since %s; see %s", p.path(part.Path), part.Backend, textfmt.Clean(part.Fallback), p.command("doctor"))
		}
	}
	p.gaps(r)
}

// trouble tells what has happened to a root, or to its last snapshot.
func (p *statusPage) trouble(r *doctor.RootStatus) {
	if r.Problem != nil {
		p.alarm("That snapshot cannot be read. See: %s", p.command("verify"))
	}
	switch {
	case r.Restored:
		p.out.add("  restored since, after a mass deletion; to see what is still missing:")
		p.out.addf("    %s", p.command("diff").ID(r.Deletion.Before).PathsAfterDashes(r.Path))
	case r.Deletion != nil:
		goBack := p.command("restore").ID(r.Deletion.Before).Paths(r.Path)
		p.alarm("A mass deletion took %s.\n    Go back with: %s", textfmt.Count(r.Deletion.Files, "file"), goBack)
	case r.Gone:
		p.out.add("  no longer exists")
	}
}

func (p *statusPage) gaps(r *doctor.RootStatus) {
	for _, group := range report.GroupGaps(r.Gaps) {
		heading := fmt.Sprintf("not covered, %s: %s", group.Reason, count(len(group.Gaps), "path"))
		if group.Bytes > 0 {
			heading += ", " + textfmt.Size(group.Bytes)
		}
		if !group.Reason.ByRule() {
			heading = p.Style.Yellow(heading)
		}
		p.out.add("  " + heading)
		if !r.Current && !p.full {
			continue
		}
		var items []string
		for _, gap := range group.Gaps[:p.shown(len(group.Gaps))] {
			items = append(items, p.sized(gap.Path, gap.Size, ""))
		}
		p.items(items, len(group.Gaps)-len(items))
	}
}

// sized names a path with its size, if it has one, and with what that is made of.
func (p *statusPage) sized(path string, bytes int64, madeOf string) string {
	switch {
	case bytes == 0:
		return p.path(path)
	case madeOf == "":
		return p.path(path) + " (" + textfmt.Size(bytes) + ")"
	default:
		return p.path(path) + " (" + textfmt.Size(bytes) + " in " + madeOf + ")"
	}
}

// items lists paths on one line, where they fit.
func (p *statusPage) items(items []string, more int) {
	if more > 0 {
		items = append(items, "and "+number(more)+" more")
	}
	line := "    " + strings.Join(items, ", ")
	if textfmt.Width(line) > p.Style.Width {
		line = "    " + strings.Join(items, "\n    ")
	}
	p.out.add(line)
}

func (p *statusPage) store(st *doctor.Status) {
	s, name := st.Store, p.Style.Bold("Store")
	if s == nil {
		p.out.addf("%s  none yet; it will be in %s", name, p.path(p.Store))
		p.out.add("Turn protection on with: " + p.command("setup").String())
		p.out.add("Or for just one run: " + p.Suggest.Wrap("COMMAND"))
		return
	}
	p.out.addf("%s  %s of a budget of %s, in %s", name, textfmt.Size(s.Used), textfmt.Size(s.Budget), p.path(p.Store))
	verified := "never verified"
	if !s.Verified.IsZero() {
		verified = "verified " + textfmt.Clock(s.Verified, p.Now)
	}
	p.out.addf("  %s, %s pinned; %s; the disk has %s free", count(s.Snapshots, "snapshot"), number(s.Pinned), verified, textfmt.Size(s.Free))
	p.largestRoots(st.Roots)
	p.out.addf("  outside the budget: %s of catalog, reserve and snapguard itself", textfmt.Size(s.Fixed))
	if s.Shares {
		p.out.add("  and what clones and native snapshots hold of files that have changed since")
	}
	if s.VerifyFailed {
		p.alarm("The last verify found damage. See: %s", p.command("verify"))
	}
	if s.Used >= s.Budget {
		p.alarm("It has reached store.max_size. Raise that, or make room with: %s", p.command("prune"))
	}
	if s.Free <= s.Floor {
		p.alarm("The disk is down to store.min_free (%s), so nothing more is stored.", textfmt.Size(s.Floor))
	}
	if !s.Sealed {
		p.alarm("It is not sealed (store.seal), so rm -rf can empty it.")
	} else if slices.ContainsFunc(st.Findings, func(f doctor.Finding) bool { return f.Kind == doctor.SealIgnored }) {
		p.alarm("Its seal does not stop this user, so rm -rf can empty it. See: %s", p.command("doctor"))
	}
	if s.Expired > 0 {
		p.out.addf("  Drop %s with: %s", count(s.Expired, "expired snapshot"), p.command("prune"))
	}
}

// largestRoots tells which roots take the most of the store, and what in them does.
func (p *statusPage) largestRoots(roots []doctor.RootStatus) {
	stored := func(r doctor.RootStatus) int64 { return r.Newest + r.History }
	roots = slices.DeleteFunc(slices.Clone(roots), func(r doctor.RootStatus) bool { return stored(r) == 0 })
	slices.SortStableFunc(roots, func(a, b doctor.RootStatus) int { return cmp.Compare(stored(b), stored(a)) })
	for i, r := range roots[:p.shown(len(roots))] {
		line := fmt.Sprintf("  %s takes %s", p.path(r.Path), textfmt.Size(stored(r)))
		if r.History > 0 {
			line += " (" + textfmt.Size(r.History) + " of it history)"
		}
		if len(r.Largest) > 0 && (i == 0 || p.full) {
			p.out.addf("%s; the largest, from %s:", line, p.command("du"))
			var items []string
			for _, share := range r.Largest {
				items = append(items, p.sized(share.Path, share.Bytes, shareDetail(share)))
			}
			p.items(items, 0)
		} else {
			p.out.add(line)
		}
	}
}
