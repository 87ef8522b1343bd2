package risks

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/gitdir"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// maxRefs bounds the changed refs that are followed: each costs a walk from every tip.
const maxRefs = 200

// A historyCheck works out what happened to one repository.
type historyCheck struct {
	*check
	*repo
	was, now gitdir.State
	// othersRefs holds the refs that only others changed.
	othersRefs map[string]bool
	lines      []Line
	news       []string
}

// histories fills in the result's repositories, and returns their flagged lines.
func (c *check) histories(files []file) (lines []Line) {
	seen := map[string]bool{"": true}
	for i := range files {
		dir := files[i].dir.gitDir
		if seen[dir] {
			continue
		}
		seen[dir] = true
		s := historyCheck{check: c, repo: c.repo(dir), othersRefs: map[string]bool{}}
		s.describe(files[i].Path)
		if len(s.lines) > maxLines {
			s.lines[maxLines-1].Message = fmt.Sprintf("and %s to history", textfmt.Count(int64(len(s.lines)-maxLines+1), "more change"))
			for _, line := range s.lines[maxLines:] {
				s.lines[maxLines-1].Paths = append(s.lines[maxLines-1].Paths, line.Paths...)
			}
			s.lines = s.lines[:maxLines]
		}
		if len(s.news) > maxLines+1 {
			s.news = append(s.news[:maxLines], "and "+textfmt.Count(int64(len(s.news)-maxLines), "more change"))
		}
		lines = append(lines, s.lines...)
		c.result.Repos = append(c.result.Repos, Repo{dir, s.news})
	}
	return lines
}

func (s *historyCheck) describe(firstChange string) {
	var err1, err2 error
	s.was, err1 = gitdir.ReadState(s.far.before.Cursor, s.dir)
	s.now, err2 = gitdir.ReadState(s.far.after.Cursor, s.dir)
	switch {
	case s.deleted:
		s.describeDeletion()
	case s.change(s.dir+"/HEAD") == snap.Added:
		s.news = append(s.news, "a new repository")
	case err1 != nil || err2 != nil:
		s.news = append(s.news, "its branches could not be read")
	default:
		s.describeDamage(firstChange)
		s.leaveOutOthers()
		s.describeRefs()
		s.describeStashes()
		s.describeRest()
	}
}

// flag adds a line, and flags those of the files, named from the repository's
// directory, that changed.
func (s *historyCheck) flag(message string, files ...string) {
	line := Line{Flag{History, message}, s.dir, snap.Modified, true, 1, []string{s.dir + "/objects"}}
	if s.deleted {
		line.Change, line.Paths = snap.Deleted, nil
	}
	table := s.dir + "/reftable"
	if s.change(table+"/tables.list") == snap.Modified {
		files, line.Paths = append(files, "reftable/tables.list"), append(line.Paths, table)
	}
	for _, name := range files {
		file := path.Join(s.dir, name)
		if s.change(file) != "" {
			// One file, packed-refs above all, may stand for several events.
			s.result.flags[file] = append([]Flag{line.Flag}, s.result.flags[file][:min(len(s.result.flags[file]), maxRefs)]...)
			line.Paths = append(line.Paths, file)
		}
	}
	s.lines = append(s.lines, line)
}

// lose notes a loss for a Watch, if isLost.
func (s *historyCheck) lose(isLost bool, kind LossKind, name string) {
	if isLost {
		s.historyLosses = append(s.historyLosses, historyLoss{Loss{kind, name}, s.dir})
	}
}

// workTreeChanged tells a hard reset from a soft one, and a stash that was applied from one that was dropped.
func (s *historyCheck) workTreeChanged() bool {
	return slices.ContainsFunc(s.changes, func(c snap.Change) bool { return c.Type != snap.Metadata && !snap.Within(c.Path, s.dir) })
}

func (s *historyCheck) describeDeletion() {
	var branches int64
	for name := range s.was.Refs {
		if strings.HasPrefix(name, "refs/heads/") {
			branches++
		}
	}
	message := "the repository is deleted" + when(branches > 0, ", with "+textfmt.Count(branches, "branch"))
	if len(s.was.Stashes) > 0 {
		message += " and " + textfmt.Count(int64(len(s.was.Stashes)), "stash")
	}
	if to := path.Dir(s.moved[s.dir+"/HEAD"]); path.IsAbs(to) {
		there, err := gitdir.ReadState(s.far.after.Cursor, to)
		if err == nil && maps.Equal(there.Refs, s.was.Refs) {
			message = "the repository was moved to " + textfmt.Path(to, s.home)
		}
	}
	s.flag(message, ".", "HEAD")
	s.lose(s.moved[s.dir+"/HEAD"] == "", RepositoryLost, s.dir)
}

// describeDamage looks for a repository that is still there but no longer whole.
func (s *historyCheck) describeDamage(firstChange string) {
	gone := func(id gitdir.ID) bool { return !s.repo.after.Has(id) && s.repo.before.Has(id) }
	switch {
	case s.now.Branch == "" && s.now.Head == "" && s.rewritten(s.dir+"/HEAD"):
		s.flag("the repository is damaged: HEAD is lost", "HEAD")
	case !s.repo.after.Partial && slices.ContainsFunc(s.now.Tips(), gone):
		s.flag("the repository is damaged: commits are missing", "objects", firstChange[len(s.dir):])
	}
	s.lose(len(s.lines) > 0, RepositoryLost, s.dir)
}

// refWords names a branch or a tag as people do, and is empty for other refs.
func refWords(ref string) string {
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return "branch " + textfmt.Quote(name)
	}
	if name, ok := strings.CutPrefix(ref, "refs/tags/"); ok {
		return "tag " + textfmt.Quote(name)
	}
	return ""
}

func (s *historyCheck) describeRefs() {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.was.Refs)), maps.Keys(s.now.Refs))
	slices.Sort(names)
	oldTips, newTips := s.was.Tips(), s.now.Tips()
	followed, fetched := 0, false
	for _, ref := range slices.Compact(names) {
		old, now, words := s.was.Refs[ref], s.now.Refs[ref], refWords(ref)
		if s.othersRefs[ref] {
			continue
		}
		if old == now || words == "" {
			fetched = fetched || old != now && strings.HasPrefix(ref, "refs/remotes/")
			continue
		}
		followed++
		switch {
		case followed <= maxRefs:
			s.describeRef(ref, oldTips, newTips)
		case now == "":
			s.flag(words+" deleted", ref)
		default:
			s.news = append(s.news, words+" changed")
		}
	}
	if fetched {
		s.news = append(s.news, "remote branches updated")
	}
}

func (s *historyCheck) describeRef(ref string, oldTips, newTips []gitdir.ID) {
	old, now, words := s.was.Refs[ref], s.now.Refs[ref], refWords(ref)
	if old == "" {
		count, added := s.only(now, oldTips...)
		s.news = append(s.news, "new "+words+when(count > 0 && strings.HasPrefix(ref, "refs/heads/"), " with "+added))
		return
	}
	verb := " deleted"
	if now != "" {
		verb = " moved"
		behind, _ := s.only(old, now)
		if behind == 0 && strings.HasPrefix(ref, "refs/heads/") {
			count, added := s.only(now, old)
			s.news = append(s.news, when(count > 0, added+" added to ")+words+when(count == 0, verb))
			return
		}
	}
	count, lost := s.only(old, newTips...)
	switch {
	case count > 0:
		s.flag(words+verb+", "+lost+" unreachable", ref, "packed-refs")
		isLost := now == "" || ref != s.now.Branch || s.workTreeChanged()
		if now != "" { // An amended or rebased commit lives on in a new one.
			added, _ := s.only(now, oldTips...)
			isLost = isLost && added == 0
		}
		s.lose(isLost, CommitsDropped, strings.TrimPrefix(ref, "refs/heads/"))
	case now == "" && (strings.HasPrefix(ref, "refs/tags/") || s.graph.Commit(old) == nil):
		s.flag(words+verb, ref, "packed-refs")
	default:
		s.news = append(s.news, words+verb+", no commit lost")
	}
}

func (s *historyCheck) describeStashes() {
	missing := func(from, in []gitdir.ID) (n int64) {
		for _, id := range from {
			if _, found := slices.BinarySearch(in, id); !found {
				n++
			}
		}
		return n
	}
	if n := missing(s.was.Stashes, s.now.Stashes); n > 0 {
		s.flag(textfmt.Count(n, "stash")+" dropped", gitdir.StashRef, "logs/"+gitdir.StashRef)
		s.lose(n > 1 || s.dropsStash || !s.workTreeChanged(), StashDropped, s.dir)
	}
	if n := missing(s.now.Stashes, s.was.Stashes); n > 0 {
		s.news = append(s.news, textfmt.Count(n, "new stash"))
	}
}

func (s *historyCheck) describeRest() {
	switch {
	case s.now.Branch != s.was.Branch && s.now.Branch != "":
		s.news = append(s.news, "switched to "+refWords(s.now.Branch))
	case s.now.Branch == "" && s.now.Head != s.was.Head && s.now.Head != "":
		s.news = append(s.news, fmt.Sprintf("HEAD detached at %x", s.now.Head[:4]))
	}
	s.describeDetached(s.was, s.now, "", "HEAD")
	s.describeWorktrees()
	if s.rewritten(s.dir + "/config") {
		s.news = append(s.news, "settings changed")
	}
	next := s.changesFrom(s.dir + "/hooks")
	if len(next) > 0 && snap.Within(next[0].Path, s.dir+"/hooks") {
		s.news = append(s.news, "hooks changed")
	}
	if len(s.news)+len(s.lines) == 0 {
		s.news = append(s.news, "git history unchanged")
	}
}

// describeDetached flags the commits that only a detached HEAD kept.
func (s *historyCheck) describeDetached(was, now gitdir.State, where string, files ...string) {
	if was.Branch != "" || was.Head == "" || was.Head == now.Head {
		return
	}
	if count, lost := s.only(was.Head, append(s.now.Tips(), s.worktreeHeads()...)...); count > 0 {
		s.flag("left a detached HEAD"+where+", "+lost+" unreachable", files...)
	}
}

// describeWorktrees looks at each linked worktree whose HEAD changed, or went with it.
func (s *historyCheck) describeWorktrees() {
	for _, name := range s.worktrees(s.far.before) {
		head, table := "worktrees/"+name+"/HEAD", "worktrees/"+name+"/reftable/tables.list"
		if !s.rewritten(s.dir+"/"+head) && !s.rewritten(s.dir+"/"+table) {
			continue
		}
		was, err := gitdir.ReadState(s.far.before.Cursor, s.dir+"/worktrees/"+name)
		if err == nil {
			s.describeDetached(was, gitdir.State{}, " in the worktree "+textfmt.Quote(name), head, table)
		}
	}
}

// worktreeHeads returns what the linked worktrees have checked out now.
func (s *historyCheck) worktreeHeads() (heads []gitdir.ID) {
	for _, name := range s.worktrees(s.far.after) {
		dir := s.dir + "/worktrees/" + name
		if gitdir.Head(s.far.after.Cursor, dir) == "" {
			state, _ := gitdir.ReadState(s.far.after.Cursor, dir) // One that cannot be read keeps nothing.
			heads = append(heads, state.Head)
		}
	}
	return heads
}

func (s *historyCheck) worktrees(r reader) (names []string) {
	list, _ := r.find(s.dir + "/worktrees").List()
	defer list.Close()
	for _, e := range list.Entries[:min(len(list.Entries), maxRefs)] {
		names = append(names, e.Name)
	}
	return names
}
