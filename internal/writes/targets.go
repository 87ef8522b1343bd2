package writes

// A name says whose a change is, so a doubtful one is left out. A target says what
// to save before the call runs, so a doubtful one is kept.

import (
	"path"
	"slices"
	"strings"
)

// A Target stands for paths that a call may remove or overwrite, and for all below them.
type Target struct {
	Name
	// Sure is set if the command is known to do so. Otherwise it was only given the
	// path, or a part of that is a guess.
	Sure bool
	// Follow says that a symlink to a directory stands for that directory.
	Follow bool
	// Matching, if set, narrows it to the paths below whose last name fits this pattern.
	Matching string
}

// destroyers are the commands, among those that runPlain follows, that are known to
// remove or overwrite their operands.
const destroyers = `awk bunzip2 bzip2 fallocate gofmt gunzip gzip patch perl rename rimraf rm rmdir sed shred sponge srm tee
	trash trash-put truncate unlink unxz unzstd wipe xz zstd`

// listers are the commands that print the paths that they are given, or paths below them.
const listers = `echo fd grep ls printf readlink realpath rg`

// aim notes a target. If the word begins with what is not known, as in rm $(ls dir),
// the targets are the paths that earlier commands have printed.
func (sh *shell) aim(w word, t Target) {
	if !strings.HasPrefix(withoutUnset(w), unknown) {
		sh.addTarget(sh.locate(w, t))
		return
	}
	if t.Sure {
		for _, printed := range sh.printed {
			sh.addTarget(printed)
		}
	}
}

func withoutUnset(w word) string { return strings.ReplaceAll(string(w), unset, "") }

// locate completes a target with the pattern for a word.
func (sh *shell) locate(w word, t Target) Target {
	text := withoutUnset(w)
	if strings.HasPrefix(text, unknown) {
		return t
	}
	t.Sure = t.Sure && !strings.Contains(text, unknown)
	t.Follow = t.Follow || strings.HasSuffix(text, "/") || path.Base(text) == "."
	t.Pattern = sh.absolute(word(strings.ReplaceAll(text, unknown, "*")))
	if dir, rest, anyDepth := strings.Cut(t.Pattern, "/**/"); anyDepth {
		t.Pattern, t.Matching, t.UnlessDir, t.Follow = dir, path.Base(rest), false, true
	}
	return t
}

func (f *findings) addTarget(t Target) {
	f.work += len(f.targets)
	if isStorable(t.Pattern) && len(f.targets) < maxTargets && !slices.Contains(f.targets, t) {
		f.targets = append(f.targets, t)
	}
}

// print notes paths that a command prints, if another command reads them.
func (sh *shell) print(words []word, matching string) {
	for _, w := range words {
		if t := sh.locate(w, Target{Sure: true, Matching: matching}); sh.piped > 0 && t.Pattern != "" && len(sh.printed) < MaxNames {
			sh.printed = append(sh.printed, t)
		}
	}
}

// readFrom follows commands whose output goes to another.
func (sh *shell) readFrom(follow func(*shell)) {
	sh.piped++
	follow(sh.subshell())
	sh.piped--
}

// findFilter returns the one pattern that the name of all that find acts on must fit, or "".
func findFilter(expression []word) string {
	at := slices.Index(expression, "-name")
	if at < 0 || at+1 == len(expression) || !expression[at+1].isKnown() {
		return ""
	}
	for i, arg := range expression {
		actsEarlier := i < at && isListed(string(arg), "-delete -exec -execdir -ok -okdir -print -print0")
		if actsEarlier || isListed(string(arg), "-o -or ! -not , -prune") {
			return ""
		}
	}
	return globPattern(expression[at+1].text())
}

// Variables returns those of an environment, given as NAME=VALUE, that the call's
// command may refer to.
func (c Call) Variables(environ []string) map[string]string {
	text := c.Script + " " + strings.Join(c.Argv, " ")
	if !strings.Contains(text, "$") {
		return nil
	}
	found := map[string]string{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) <= maxPath && (strings.Contains(text, "$"+name) || strings.Contains(text, "${"+name)) {
			found[name] = value
		}
	}
	return found
}
