package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// The questions of forget.
const (
	AskForSecret = "Text to forget (it is not shown):"
	AskToForget  = "Forget for good? This cannot be taken back. [y/N]"
)

// AskToDropFixed is the offer to drop the snapshots that cannot be rewritten.
func AskToDropFixed(n int) string {
	return fmt.Sprintf("Also drop the %s that cannot be rewritten, with all else in them? [y/N]", count(n, "snapshot"))
}

// InsideSession refuses to forget for an agent.
func InsideSession(id snap.ID) *Failure {
	return failure(InSession, "forget does not run inside an agent's session, and this is session %s; nothing was changed.\n"+
		"  Run it yourself, in another terminal", textfmt.Quote(string(id)))
}

// ForgetPlan shows what forget is about to take out of the snapshots.
func (p Page) ForgetPlan(f *upkeep.Forget) string {
	var out lines
	switch {
	case len(f.Rewritten) > 0 && f.Versions > 0:
		out.addf("To forget, in %s: %s, %s.", count(len(f.Rewritten), "snapshot"), count(f.Versions, "file version"), textfmt.Size(f.Bytes))
	case len(f.Rewritten) > 0:
		out.addf("To forget, in %s:", count(len(f.Rewritten), "snapshot"))
	case len(f.Held) > 0:
		out.add("To forget:")
	case len(f.Blanked)+len(f.Fixed) > 0:
	case len(f.Unsearched) > 0:
		out.add("It is not in what could be searched.")
	case f.Text != nil:
		out.add("The text is in no snapshot.")
	default:
		out.addf("No snapshot holds %s.", p.shownList(f, f.Paths, " or "))
	}
	p.listPaths(&out, f, f.Held)
	if len(f.Blanked) > 0 {
		out.addf("To blank: the text in the prompt, command or label of %s.", count(len(f.Blanked), "snapshot"))
	}
	if len(f.Copies) > 0 {
		out.addf("%s The same bytes stay under %s:", p.Style.Yellow("!"), count(len(f.Copies), "other path"))
		p.listPaths(&out, f, f.Copies)
	}
	if len(f.Unsearched) > 0 {
		out.addf("%s The stored data of %s is damaged or missing, and cannot be searched:", p.Style.Yellow("!"), count(len(f.Unsearched), "path"))
		p.listPaths(&out, f, f.Unsearched)
	}
	if len(f.Fixed) > 0 {
		out.addf("%s %s cannot be rewritten, and must be dropped to be rid of it:", p.Style.Yellow("!"), count(len(f.Fixed), "snapshot"))
		p.listFixed(&out, f)
	}
	return out.String()
}

// mostForgetLines is how long a list of forget's gets.
const mostForgetLines = 12

func (p Page) listPaths(out *lines, f *upkeep.Forget, paths []string) {
	for _, path := range paths[:min(len(paths), mostForgetLines)] {
		out.add("  " + p.path(f.Shown(path)))
	}
	if len(paths) > mostForgetLines {
		out.addf("  … %s more (--json lists them all)", number(len(paths)-mostForgetLines))
	}
}

func (p Page) listFixed(out *lines, f *upkeep.Forget) {
	for i := range f.Fixed[:min(len(f.Fixed), mostForgetLines)] {
		s := &f.Fixed[i]
		root := history.MainRoot(s)
		out.addf("  %s  %s  (%s)", p.describe(s), p.path(f.Shown(root.Path)), backendsOf(root))
	}
	if len(f.Fixed) > mostForgetLines {
		out.addf("  … %s more (--json lists them all)", number(len(f.Fixed)-mostForgetLines))
	}
	if slices.ContainsFunc(f.Fixed, func(s snap.Snapshot) bool { return s.Pinned }) {
		out.add("  Some of them are pinned.")
	}
}

// shownList names the first few of some paths on one line.
func (p Page) shownList(f *upkeep.Forget, paths []string, separator string) string {
	const most = 3
	var names []string
	for _, path := range paths[:min(len(paths), most)] {
		names = append(names, p.path(f.Shown(path)))
	}
	if len(paths) > most {
		names = append(names, number(len(paths)-most)+" more")
	}
	return strings.Join(names, separator)
}

// Forgotten says what forget did.
func (p Page) Forgotten(f *upkeep.Forget) string {
	var out lines
	changed := slices.Concat(f.Rewritten, f.Blanked)
	slices.Sort(changed)
	if n := len(slices.Compact(changed)); n > 0 {
		out.addf("Forgotten in %s, and freed %s.", count(n, "snapshot"), textfmt.Size(f.Freed))
	} else if f.Freed > 0 {
		out.addf("Freed %s that no snapshot needed.", textfmt.Size(f.Freed))
	}
	if len(f.Dropped) > 0 {
		out.addf("Dropped %s.", count(len(f.Dropped), "snapshot"))
	}
	if len(f.Copies) > 0 {
		out.addf("Forget the same bytes under their other paths with: %s", p.command("forget").Paths(f.Copies[:min(len(f.Copies), mostForgetLines)]...))
	}
	if f.Text != nil {
		out.add("Compressed or encrypted files, such as git's objects, were not searched inside.")
	}
	if f.Text != nil && f.Native > len(f.Dropped)+len(f.Fixed) {
		out.add("btrfs and ZFS snapshots also keep files that are excluded or in no root. Those were not searched.")
	}
	return out.String()
}

// ForgetWarnings tell how what is forgotten may stay, or come back. configFile is where
// the user's configuration should be.
func (p Page) ForgetWarnings(f *upkeep.Forget, configFile string) (warnings []string) {
	for _, link := range f.Links {
		warnings = append(warnings, p.path(link)+" is a symlink; what it leads to is not forgotten unless you name that too")
	}
	for _, id := range f.Running {
		warnings = append(warnings, fmt.Sprintf("session %s is running, and may record the text again; run this once more when it has ended", id))
	}
	if len(f.Recaptured) > 0 {
		warnings = append(warnings, p.recaptured(f, configFile))
	}
	return warnings
}

func (p Page) recaptured(f *upkeep.Forget, configFile string) string {
	var paths, patterns []string
	for _, again := range f.Recaptured {
		paths = append(paths, again.Path)
		// A root cannot be excluded, and a pattern must not repeat the secret.
		if !snap.Within(again.Root, again.Path) && f.Shown(again.Path) == again.Path && len(patterns) < mostForgetLines {
			patterns = append(patterns, strconv.Quote(p.patternOf(again)))
		}
	}
	what, remedy := "is still on disk", "remove it"
	if f.Text != nil {
		what, remedy = "still has the text on disk", "take the text out"
	}
	warning := fmt.Sprintf("what %s will be captured again by the next snapshot: %s\n  To keep that from happening, %s",
		what, p.shownList(f, paths, ", "), remedy)
	if len(patterns) > 0 {
		warning += fmt.Sprintf(", or add to the list at the top of %s:\n    exclude = [%s]", p.path(configFile), strings.Join(patterns, ", "))
	}
	if len(patterns) > 0 && f.Native > 0 {
		warning += "\n  A btrfs or ZFS snapshot keeps excluded files too."
	}
	return warning
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// patternOf returns the pattern that excludes a path.
func (p Page) patternOf(again upkeep.Recaptured) string {
	pattern := patternEscaper.Replace(strings.TrimPrefix(again.Path, strings.TrimSuffix(again.Root, "/")))
	if p.Home != "" && p.Home != "/" && snap.Within(again.Path, p.Home) {
		pattern = "~" + patternEscaper.Replace(again.Path[len(p.Home):])
	}
	if trimmed, endsInSpace := strings.CutSuffix(pattern, " "); endsInSpace {
		return trimmed + `\ `
	}
	return pattern
}

// NotForgotten says, for a forget that is not complete, what is left and what to do about it.
func (p Page) NotForgotten(f *upkeep.Forget) (messages []string) {
	if len(f.Unsearched) > 0 {
		messages = append(messages, fmt.Sprintf("%s could not be searched, and may still hold it.\n  See what is damaged with: %s",
			p.shownList(f, f.Unsearched, ", "), p.command("verify")))
	}
	if len(f.Leftovers) > 0 {
		messages = append(messages, fmt.Sprintf("it may still be in %s.\n  A damaged pack stays while any stored data is missing, and a copy of the configuration while the file is unchanged",
			p.shownList(f, f.Leftovers, ", ")))
	}
	if f.Unreleased != nil {
		messages = append(messages, "its bytes are still in the store, since their space could not be given back; run the same command again to finish: "+p.Cause(f.Unreleased))
	}
	if len(f.Fixed) > 0 {
		again := p.command("forget", "--drop-native", "--text")
		if f.Text == nil {
			again = p.command("forget", "--drop-native").Paths(f.Paths...)
		}
		messages = append(messages, fmt.Sprintf("it is still in %s that cannot be rewritten.\n  Drop them, once their sessions have ended, with: %s",
			count(len(f.Fixed), "snapshot"), again))
	}
	return messages
}
