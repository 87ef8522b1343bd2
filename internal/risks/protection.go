package risks

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

const protectionOff = "turns protection off"

// withoutComments drops the lines that are comments in a shell, TOML or JSONC.
func withoutComments(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if start := strings.TrimSpace(line); !strings.HasPrefix(start, "#") && !strings.HasPrefix(start, "//") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// settings returns what the path said before and says now, where it may be a link.
func (f *file) settings() (before, after string) {
	if f.After.Gap != 0 { // What it says now is not known.
		return "", ""
	}
	after = f.newText(maxRead)
	if f.After.Kind == snap.Symlink {
		after = f.far.after.read(f.followLinks(f.Path), maxRead)
	}
	if before = f.oldText(maxRead); f.Before.Kind == snap.Symlink && f.Type != snap.Metadata {
		target := f.Before.Target
		if !path.IsAbs(target) {
			target = path.Join(f.dir.path, target)
		}
		before = f.far.before.read(path.Clean(target), maxRead)
	}
	return withoutComments(before), withoutComments(after)
}

// wrapped returns what a shell's start-up file has run under wrap: the names of aliases,
// and the count of other lines that mention it, such as those of functions.
func wrapped(text string) (aliases map[string]bool, others int) {
	aliases = map[string]bool{}
	for line := range strings.Lines(text) {
		for command := range strings.SplitSeq(strings.ReplaceAll(line, "&&", ";"), ";") {
			command, _, _ = strings.Cut(command, " #")
			wraps := strings.Contains(command, "snapguard") && strings.Contains(command, " wrap")
			words := slices.DeleteFunc(strings.Fields(command), func(word string) bool { return word[0] == '-' })
			switch {
			case len(words) > 1 && (words[0] == "alias" || words[0] == "abbr"):
				name, _, _ := strings.Cut(words[1], "=")
				aliases[name] = wraps
			case len(words) == 1 && words[0] == "unalias": // It had -a.
				clear(aliases)
			case len(words) > 1 && words[0] == "unalias":
				maps.DeleteFunc(aliases, func(name string, _ bool) bool { return slices.Contains(words, name) })
			case wraps:
				others++
			}
		}
	}
	return aliases, others
}

func aliasRemoved(f *file) string {
	before, after := f.settings()
	was, othersBefore := wrapped(before)
	now, othersNow := wrapped(after)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		// An alias may have been made a function.
		if was[name] && !now[name] && othersNow <= othersBefore {
			return protectionOff + ": " + textfmt.Quote(textfmt.Clip(name, 24)) + " no longer runs under snapguard"
		}
	}
	return when(othersNow < othersBefore && len(now) <= len(was), protectionOff+": it no longer starts snapguard")
}

// hookCalls counts the mentions of snapguard's hook in a command, a list of arguments or a manifest.
func hookCalls(text string) int {
	return len(regexp.MustCompile(`snapguard\W+hook\W|\Whook\W+\w+\W+--store|"name":\s*"snapguard"`).FindAllStringIndex(text, -1))
}

func hooksTurnedOff(f *file) string {
	if !slices.Contains([]string{".json", ".jsonc", ".toml", ".js"}, path.Ext(f.name)) || f.appState() {
		return ""
	}
	before, after := f.settings()
	if strings.Contains(before, "snapguard") && hookCalls(after) < hookCalls(before) {
		return protectionOff + ": snapguard's hook is removed"
	}
	if !strings.Contains(strings.ToLower(after), "hooks") || path.Ext(f.name) == ".js" {
		return ""
	}
	for _, agent := range f.agents {
		if agent.HooksOff == "" {
			continue
		}
		if off := regexp.MustCompile(agent.HooksOff); off.MatchString(after) && !off.MatchString(before) {
			return protectionOff + ": " + agent.Name + " will run no hooks"
		}
	}
	return ""
}

func serviceRemoved(f *file) string {
	removed := f.Type == snap.Deleted || f.Type == snap.Retyped
	return when(removed && strings.HasPrefix(f.name, "snapguard") && f.Before.Kind != snap.Dir, protectionOff+": snapguard's service will not start")
}
