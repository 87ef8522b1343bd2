package gitdir

import (
	"container/heap"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxCommits bounds the commits that one Graph reads.
const maxCommits = 50_000

// A Commit is what is needed to follow history and to name a commit.
type Commit struct {
	Tree    ID
	Parents []ID
	ID      ID
	Subject string
	time    int64
}

// A Graph is the commits of one or more states of a repository.
type Graph struct {
	stores  iter.Seq[*Objects]
	commits map[ID]*Commit
}

// NewGraph returns a graph that looks for each commit in the stores in turn.
func NewGraph(stores ...*Objects) *Graph { return NewGraphOf(slices.Values(stores)) }

// NewGraphOf is NewGraph for stores that are opened only if they are reached.
func NewGraphOf(stores iter.Seq[*Objects]) *Graph {
	return &Graph{stores, map[ID]*Commit{}}
}

// Commit returns the commit that id names, itself or through tags, or nil.
// Every name of a commit gives the same pointer.
func (g *Graph) Commit(id ID) *Commit {
	commit, seen := g.commits[id]
	if seen || len(g.commits) >= maxCommits {
		return commit
	}
	g.commits[id] = nil // Tags can be made to form a loop.
	for store := range g.stores {
		switch found := store.read(id, 0); found.kind {
		case commitObject:
			commit = parseCommit(string(found.data))
			commit.ID = id
		case tagObject:
			commit = g.Commit(taggedID(found.data))
		default:
			continue
		}
		break
	}
	g.commits[id] = commit
	return commit
}

func parseCommit(text string) *Commit {
	const maxSubject = 1000
	var commit Commit
	_, message, _ := strings.Cut(text, "\n\n")
	subject, _, _ := strings.Cut(message[:min(len(message), maxSubject)], "\n")
	commit.Subject = strings.Clone(subject)
	for line := range strings.SplitSeq(text, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			commit.Tree = ParseID(value)
		case "parent":
			commit.Parents = append(commit.Parents, ParseID(value))
		case "committer":
			if fields := strings.Fields(value); len(fields) >= 2 {
				commit.time, _ = strconv.ParseInt(fields[len(fields)-2], 10, 64)
			}
			return &commit
		}
	}
	return &commit
}

// Only returns the commits that from reaches and without does not, as
// git rev-list does, and like it trusts commit times to know when to stop.
// exact is false if the history was too long to follow to the end.
func (g *Graph) Only(from, without []ID) (commits []*Commit, exact bool) {
	// slack is how many more commits are followed in case a clock was wrong.
	const slack = 16
	w := walk{graph: g, excluded: map[*Commit]bool{}}
	for _, id := range without {
		w.reach(id, true)
	}
	for _, id := range from {
		w.reach(id, false)
	}
	oldest, spare := int64(math.MaxInt64), slack
	for len(w.queue) > 0 && spare > 0 {
		next := heap.Pop(&w.queue).(visit)
		if !next.excluded {
			w.wanted--
		}
		switch {
		case !w.excluded[next.Commit]:
			commits, oldest = append(commits, next.Commit), min(oldest, next.time)
		case w.wanted == 0 && next.time < oldest:
			spare--
		}
		for _, parent := range next.Parents {
			w.reach(parent, w.excluded[next.Commit])
		}
	}
	kept := commits[:0]
	for _, commit := range commits {
		if !w.excluded[commit] {
			kept = append(kept, commit)
		}
	}
	return kept, len(g.commits) < maxCommits
}

type walk struct {
	graph *Graph
	queue newestFirst
	// excluded has an entry for each commit that was reached.
	excluded map[*Commit]bool
	// wanted counts the queued visits that were not excluded.
	wanted int
}

// reach queues a commit when it is first met, and again when it proves excluded.
func (w *walk) reach(id ID, excluded bool) {
	commit := w.graph.Commit(id)
	if was, seen := w.excluded[commit]; commit == nil || seen && (was || !excluded) {
		return
	}
	w.excluded[commit] = excluded
	if !excluded {
		w.wanted++
	}
	heap.Push(&w.queue, visit{commit, excluded})
}

type visit struct {
	*Commit
	excluded bool
}

type newestFirst []visit

func (q newestFirst) Len() int           { return len(q) }
func (q newestFirst) Less(i, j int) bool { return q[i].time > q[j].time }
func (q newestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *newestFirst) Push(v any)        { *q = append(*q, v.(visit)) }

func (q *newestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
