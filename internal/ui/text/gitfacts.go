package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitundo"
	"github.com/snapguard/snapguard/internal/revert"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// gitNotes tells what an undo does in git, by branches and commit subjects.
func (p Page) gitNotes(facts []revert.GitFact) []string {
	const most = 10
	var out []string
	for _, fact := range joinForcedEntries(facts) {
		if fact.Changes || fact.Kind != gitundo.Index || fact.Conflict {
			out = append(out, p.GitFact(fact))
		}
	}
	if len(out) > most {
		return append(out[:most], "And "+count(len(out)-most, "more change")+" in git (--json lists them all).")
	}
	return out
}

// joinForcedEntries makes one fact of those about an index that would read the same,
// since they differ only in whether --force was needed.
func joinForcedEntries(facts []revert.GitFact) (joined []revert.GitFact) {
	for _, fact := range facts {
		alike := slices.IndexFunc(joined, func(other revert.GitFact) bool {
			return fact.Kind == gitundo.Index && other.Item == fact.Item && other.GitDir == fact.GitDir &&
				other.Changes == fact.Changes && other.Kept == fact.Kept && other.Forced != fact.Forced
		})
		if alike < 0 {
			joined = append(joined, fact)
		} else {
			joined[alike].Paths = slices.Concat(joined[alike].Paths, fact.Paths)
		}
	}
	return joined
}

// GitFact says what becomes of one thing in git. A branch may go part of the way back.
func (p Page) GitFact(fact revert.GitFact) string {
	var sentences []string
	if fact.Changes {
		sentences = append(sentences, p.gitChange(fact)+".")
	}
	if fact.Kept != 0 {
		sentences = append(sentences, p.gitStays(fact)+".")
	}
	return strings.Join(sentences, " ")
}

// gitItem names a ref, a HEAD, a stash, a worktree or some index entries.
func (p Page) gitItem(fact revert.GitFact) string {
	where := ""
	if fact.WorkTree != "" {
		where = " in " + p.path(fact.WorkTree)
	}
	repository := ""
	if fact.NeedsPlace {
		repository = " in " + p.path(strings.TrimSuffix(fact.GitDir, "/.git"))
	}
	switch fact.Kind {
	case gitundo.Head:
		return "HEAD" + cmp.Or(where, repository)
	case gitundo.Stash:
		return "The stash " + subject(cmp.Or(fact.Now.Subject, fact.Was.Subject)) + repository
	case gitundo.Index:
		if len(fact.Paths) == 0 {
			return "What is staged" + cmp.Or(where, repository)
		}
		return "What is staged for " + count(len(fact.Paths), "file") + cmp.Or(where, repository)
	case gitundo.Worktree:
		return "The worktree " + cmp.Or(strings.TrimPrefix(where, " in "), textfmt.Quote(fact.Worktree))
	case gitundo.Reflog:
		return "What was erased from the reflog of " + textfmt.Quote(strings.TrimPrefix(fact.Name, "refs/heads/")) + repository
	case gitundo.RefFormat:
		return "The format of the refs" + repository
	default:
	}
	for _, kind := range [][2]string{{"refs/heads/", "Branch "}, {"refs/tags/", "Tag "}, {"refs/remotes/", "Remote branch "}} {
		if name, is := strings.CutPrefix(fact.Name, kind[0]); is {
			return kind[1] + textfmt.Quote(name) + repository
		}
	}
	return "The ref " + textfmt.Quote(fact.Name) + repository
}

func (p Page) gitChange(fact revert.GitFact) string {
	item := p.gitItem(fact)
	isNone := func(v gitundo.Value) bool { return v == gitundo.Value{} }
	var line string
	switch {
	case fact.Kind == gitundo.Index:
		line = item + " goes back"
	case fact.Kind == gitundo.Stash && isNone(fact.Next):
		line = item + " is dropped"
	case fact.Kind == gitundo.Stash || fact.Kind == gitundo.Reflog:
		line = item + " comes back"
	case isNone(fact.Next):
		line = item + " is removed; it is at " + gitValue(fact.Now)
	case isNone(fact.Now):
		line = item + " comes back, at " + gitValue(fact.Next)
	default:
		line = item + " goes from " + gitValue(fact.Now) + " back to " + gitValue(fact.Next)
		if fact.Undone.Count > 1 {
			line += ", without " + count(fact.Undone.Count, "commit")
		}
		if fact.MayBeYours && fact.Undone.Count > 0 {
			line += "; if you committed there meanwhile, --agent-only keeps it"
		}
	}
	if fact.Forced && fact.OnTop.Count > 0 {
		line += "; --force also takes " + commits(fact.OnTop) + ", made since"
	}
	return line
}

func (p Page) gitStays(fact revert.GitFact) string {
	line := p.gitItem(fact) + " stays"
	if fact.Changes {
		line = p.gitItem(fact) + " goes back no further"
	}
	by := changers(&revert.Conflict{By: fact.By})
	switch fact.Kept {
	case gitundo.MovedAgain:
		if fact.OnTop.Count == 0 {
			return line + ", since it has changed again"
		}
		if fact.Changes {
			return line + ", since it would lose " + commits(fact.OnTop) + "; the agent's earlier changes are taken back in the work tree only"
		}
		return line + ", since it has " + commits(fact.OnTop) + " on top; the agent's changes are taken back in the work tree only"
	case gitundo.NotOurs:
		return line + p.whyNotOurs(fact, by)
	case gitundo.Committed:
		return line + ", as it is in a commit that stays"
	case gitundo.CheckedOut:
		return line + ", since the branch is checked out"
	case gitundo.TargetGone:
		return line + ", since the branch that it was on has been deleted"
	case gitundo.TargetMoved:
		return line + ", since the branch that it was on has moved"
	case gitundo.NameTaken:
		if !fact.Changes {
			line += " away"
		}
		return line + ", since another ref has taken its name"
	case gitundo.ObjectsMissing:
		return line + ", since no snapshot has all the objects of what it was"
	case gitundo.Unreadable:
		if fact.Err != nil {
			return line + ", since it cannot be read: " + textfmt.Clean(fact.Err.Error())
		}
		return line + ", since what it was cannot be read"
	default:
		return line
	}
}

func (p Page) whyNotOurs(fact revert.GitFact, by string) string {
	switch {
	case fact.MayBeYours && fact.Now.ID != "" && fact.Kind == gitundo.Ref:
		return " at " + gitValue(fact.Now) + ", since that may be your work"
	case fact.MayBeYours:
		return ", since that may be your work"
	case fact.Outside:
		return ", since it is used outside the workspace; --all takes it back too"
	case fact.InProgress:
		return ", since a rebase, merge or the like is in progress; finish or abort that first"
	case fact.Conflict:
		return ", since " + by + " was at work too, and there is no telling who changed it"
	case by != "":
		return ", as the work of " + by
	case fact.StillNeeded:
		return ", since its files cannot all be taken back"
	default:
		return ", since it changed while no tool call ran"
	}
}

// gitConflict says why what git keeps in a file is not taken back.
func (p Page) gitConflict(path string, facts []revert.GitFact) string {
	var said []string
	for _, fact := range facts {
		if fact.Conflict && fact.Path() == path {
			said = append(said, p.gitStays(fact))
		}
	}
	return strings.Join(said, ". ")
}

// gitValue names the branch that is checked out, or else a commit by its id and subject.
func gitValue(v gitundo.Value) string {
	switch {
	case v.Target != "":
		return "branch " + textfmt.Quote(strings.TrimPrefix(v.Target, "refs/heads/"))
	case v.ID == "":
		return "no commit"
	default:
		return strings.TrimSpace(shortCommit(v.ID) + " " + subject(v.Subject))
	}
}

func commits(list gitundo.Commits) string {
	if len(list.Newest) == 0 {
		return count(list.Count, "commit")
	}
	if list.Count == 1 {
		return "the commit " + gitValue(list.Newest[0])
	}
	return count(list.Count, "commit") + " up to " + gitValue(list.Newest[0])
}

func subject(text string) string {
	const width = 40
	if text == "" {
		return ""
	}
	return `"` + textfmt.Clip(textfmt.Clean(text), width) + `"`
}
