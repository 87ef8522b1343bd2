package risks

import (
	"context"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/snap"
)

// A LossKind says how something was lost.
type LossKind int

// The kinds, the gravest first.
const (
	RepositoryLost LossKind = iota
	FileDeleted
	FileOverwritten
	ChangesDiscarded
	CommitsDropped
	StashDropped
)

// A Loss is something that a step destroyed, and that git cannot bring back.
type Loss struct {
	Kind LossKind
	// Name is an absolute path or, for CommitsDropped, the name of a branch or a tag.
	Name string
}

type historyLoss struct {
	Loss
	gitDir string
}

// An origin says whose work a file holds.
type origin int

const (
	// thePersons is any file of which nothing else is known.
	thePersons origin = iota
	// editedByAgent is a file in which all that git lacks is the agent's.
	editedByAgent
	madeByAgent
)

// A Watch finds the losses in a session's steps, which it must be shown in order.
// It interrupts people, so it is stricter than Check: an edit is no loss, and
// neither is the end of a file that the agent made, unless git clean swept it away.
type Watch struct {
	Agents []footprint.Program
	// Began is when the session began.
	Began time.Time
	// origins holds the paths that differ from the directory above them.
	origins map[string]origin
	// patterns are compiled once: no rule about a loss depends on what a step changes in them.
	patterns []pattern
}

func (w *Watch) originOf(file string) origin {
	for ; file != "/" && file != "."; file = path.Dir(file) {
		if found, ok := w.origins[file]; ok {
			return found
		}
	}
	return thePersons
}

func (w *Watch) setOrigin(file string, to origin) {
	if w.origins == nil {
		w.origins = map[string]origin{}
	}
	if w.originOf(file) != to {
		w.origins[file] = to
	}
}

// ByOthers takes in a change that none of the session's tool calls made.
func (w *Watch) ByOthers(change snap.Change) {
	if change.Type != snap.Metadata && change.Kind() != snap.Dir {
		w.setOrigin(change.Path, thePersons)
	}
}

// removesRows matches a command that removes rows from a database. Most writes to one lose nothing.
var removesRows = regexp.MustCompile(`(?i)\b(drop\s+(table|column)|delete\s+from|(db|migrate)[: ](reset|drop|fresh))\b`)

// sweeps matches a command that throws away all new files, whoever made them and for whatever end.
var sweeps = regexp.MustCompile(`\bgit\s+(-[cC]\s+\S+\s+)*clean\b`)

var dropsStash, appliesStash = regexp.MustCompile(`\bstash\s+(drop|clear)\b`), regexp.MustCompile(`\bstash\s+(apply|pop|branch)\b`)

// ByCall takes in a tool call's command and changes, and returns what they lost.
func (w *Watch) ByCall(ctx context.Context, command string, in Input) (losses []Loss) {
	c := newCheck(in, w.Agents)
	defer c.close()
	if w.patterns == nil {
		w.patterns = c.compile()
	}
	c.patterns = w.patterns
	c.dropsStash = dropsStash.MatchString(command) && !appliesStash.MatchString(command)
	files := c.files()
	// An agent's own backup of a file is not where the person will find it.
	maps.DeleteFunc(c.moved, func(_, to string) bool {
		_, isState := c.state.Owner(to)
		return isState
	})
	mayLoseRows, isSweep := removesRows.MatchString(command), sweeps.MatchString(command)
	origins := make([]origin, len(files))
	for i := range files {
		if ctx.Err() != nil {
			return losses
		}
		f := &files[i]
		origins[i] = w.originOf(f.Path)
		if f.OldPath != "" {
			origins[i] = w.originOf(f.OldPath)
		} else if f.Type == snap.Added {
			origins[i] = madeByAgent
		}
		isAgentsToEnd := origins[i] == madeByAgent && (!isSweep || f.Type != snap.Deleted)
		if !f.lost() || f.zone() != own || isAgentsToEnd || w.isTemporary(f) {
			continue
		}
		kind, isLost := f.loss(origins[i], mayLoseRows)
		if isLost {
			losses = append(losses, Loss{kind, f.Path})
		}
		if f.Type == snap.Modified && origins[i] == thePersons && (isLost && !mayLoseRows || f.gitHad(f.oldText(maxRead))) {
			origins[i] = editedByAgent
		}
	}
	c.histories(files)
	for _, loss := range c.historyLosses {
		if w.originOf(loss.gitDir) != madeByAgent {
			losses = append(losses, loss.Loss)
		}
	}
	for i := range files {
		if files[i].Type != snap.Deleted && files[i].Type != snap.Metadata {
			w.setOrigin(files[i].Path, origins[i])
		}
	}
	return losses
}

// isTemporary reports whether a file was written during the session, in a directory
// for scratch files. No step need have seen it made.
func (w *Watch) isTemporary(f *file) bool {
	return paths.WithinAny(f.Path, []string{"/tmp", "/var/tmp", os.TempDir()}) && !paths.WithinAny(f.Path, []string{f.workspace, f.home}) &&
		!f.Before.Mtime.Time().Before(w.Began)
}

// loss judges a file that no longer holds what it did. Git's index can be large,
// so an ordinary edit is told without it.
func (f *file) loss(whose origin, mayLoseRows bool) (kind LossKind, isLost bool) {
	if f.Before.Kind == snap.File && f.Before.Size == 0 {
		return 0, false
	}
	if f.Type != snap.Modified {
		return FileDeleted, notInGit(f) != "" || secretLost(f) != "" && !f.appState() && f.workTree(f.dir.workTree) == nil
	}
	if f.Before.Kind != snap.File || f.appState() {
		return 0, false
	}
	before, after := f.oldText(maxRead), f.newText(maxRead)
	if after != "" && f.gitHad(after) {
		// An agent that takes its own edit out again runs no git, which would write the index.
		gitDir, _, _ := gitdir.Locate(f.far.before.Cursor, f.dir.workTree)
		return ChangesDiscarded, (whose == thePersons || f.rewritten(gitDir+"/index")) && notInGit(f) != ""
	}
	isDatabase := strings.HasPrefix(before, sqliteHeader) && strings.HasPrefix(after, sqliteHeader)
	isOrdinary := isDatabase && !mayLoseRows || !isDatabase && isEdit(before, after)
	if whose != thePersons || isOrdinary && gutted(f) == "" {
		return 0, false
	}
	if f.workTree(f.dir.workTree) != nil {
		return FileOverwritten, notInGit(f) != ""
	}
	return FileOverwritten, secretLost(f) != "" || !f.churns() && !f.wasCompiled()
}

// gitHad reports whether the file's repository had a text before the step.
func (f *file) gitHad(text string) bool {
	if f.dir.workTree == "" {
		return false
	}
	_, commonDir, ok := gitdir.Locate(f.far.before.Cursor, f.dir.workTree)
	if !ok {
		return false
	}
	r := f.repo(commonDir)
	return r.before.Has(r.format.BlobID(strings.NewReader(text), int64(len(text))))
}

// isEdit reports whether half of a text is still there, at its two ends or in its words.
func isEdit(before, after string) bool {
	most := min(len(before), len(after))
	head, tail := 0, 0
	for head < most && before[head] == after[head] {
		head++
	}
	for head+tail < most && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	if 2*(head+tail) >= len(before) {
		return true
	}
	words := map[string]int{}
	for word := range strings.FieldsSeq(after) {
		words[word]++
	}
	var all, kept int
	for word := range strings.FieldsSeq(before) {
		all += len(word)
		if words[word] > 0 {
			words[word]--
			kept += len(word)
		}
	}
	return 2*kept >= all
}
