package undo

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A deed is one thing that an agent, or the person, did in the model's repository.
type deed struct {
	// by is nil for the person.
	by      *agent
	command string
	// Each deed leaves at most one of these: a word on a line of its own, a commit
	// or a stash with a subject, or a file's new name.
	word, commit, stash, oldName, newName string
}

// A play is a random history of two agents and a person in one repository.
type play struct {
	w      *world.World
	random *rand.Rand
	// files holds each file's present name, and lines how many of its lines have been edited.
	files []string
	lines []int
	deeds []deed
}

const modelFiles, modelDeeds = 3, 16

func (p *play) next(by *agent) deed {
	n, file := len(p.deeds), p.random.IntN(modelFiles)
	d := deed{by: by}
	switch roll := p.random.IntN(12); {
	case roll < 2:
		d.commit = fmt.Sprint("commit-", n)
		d.command = "git add -A; git commit -q --allow-empty -m " + d.commit
	case roll < 3:
		// A stash that leaves the work tree alone, so that the words in it can be counted.
		d.stash = fmt.Sprint("stash-", n)
		d.command = fmt.Sprintf(`git stash store -m %s $(git commit-tree -m %[1]s -p HEAD -p $(git commit-tree -m index HEAD^{tree}) HEAD^{tree})`, d.stash)
	case roll < 4:
		d.command = fmt.Sprint("git gc -q --prune=now # ", n)
	case roll < 6 && strings.HasPrefix(p.files[file], "old"):
		d.oldName, d.newName = p.files[file], fmt.Sprint("new", file)
		d.command, p.files[file] = "mv "+d.oldName+" "+d.newName, d.newName
	default:
		p.lines[file]++
		d.word = fmt.Sprint("word-", n)
		d.command = fmt.Sprintf("sed -i %ds/.*/%s/ %s", 4*p.lines[file], d.word, p.files[file])
	}
	return d
}

// What the model looks at: the files with the words in them, the commits of main, and the stashes.
const observe = `ls old* new* 2>/dev/null || true; cat old* new* 2>/dev/null | grep word || true
git log --format=%s main | grep commit- || true; git stash list --format=%gs`

// expect returns what observe must print, sorted, once some deeds are undone, and
// whether a commit of theirs must stay because another is on top of it.
func (p *play) expect(isUndone func(deed) bool) (seen []string, commitStays bool) {
	names := map[string]bool{}
	for file := range modelFiles {
		names[fmt.Sprint("old", file)] = true
	}
	onTop := false
	for _, d := range slices.Backward(p.deeds) {
		stays := !isUndone(d)
		if d.commit != "" {
			commitStays = commitStays || onTop && !stays && d.by != nil
			onTop = onTop || stays || d.by == nil
			stays = onTop
		}
		if stays || d.stash != "" && d.by == nil {
			seen = append(seen, strings.Fields(d.word+" "+d.commit+" "+d.stash+" "+d.newName)...)
			delete(names, d.oldName)
		}
	}
	seen = slices.AppendSeq(seen, maps.Keys(names))
	slices.Sort(seen)
	return seen, commitStays
}

// check undoes something, holds the result to the model, and redoes it.
func (p *play) check(t *testing.T, isUndone func(deed) bool, args ...string) {
	w := p.w
	const exact = `git for-each-ref; git stash list; git ls-files -s; find . -path ./.git -prune -o -type f -printf '%p %m %T@ ' -exec cksum {} ';' | sort`
	before := w.Sh(exact)
	want, commitStays := p.expect(isUndone)
	status := 0
	if commitStays {
		status = 3
	}
	done := undo(w, status, args...)
	if got := slices.Sorted(strings.FieldsSeq(w.Sh(sound + observe))); !slices.Equal(got, want) {
		t.Fatalf("after undo %q there is\n%q, want\n%q", args, got, want)
	}
	repeatsNothing(w, status, args...)
	if done.Safety != "" {
		w.Run("redo", "--yes")
	}
	if after := w.Sh(sound + exact); after != before {
		t.Fatalf("after undo %q and redo there is\n%s\nwant\n%s", args, after, before)
	}
}

func TestTwoAgentsAndAPerson(t *testing.T) {
	t.Parallel()
	const seeds = 2
	for seed := range testenv.Seeds(uint64(seeds)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inEachGit(t, func(t *testing.T, w *world.World) {
				stream := uint64(len(t.Name())) // Each git gets another history.
				playAndUndo(t, &play{w: w, random: rand.New(rand.NewPCG(seed, stream)), lines: make([]int, modelFiles)})
			})
		})
	}
}

func playAndUndo(t *testing.T, p *play) {
	for file := range modelFiles {
		p.files = append(p.files, fmt.Sprint("old", file))
		p.w.Sh(`seq -f "file $1, line %g" 80 >old$1`, strconv.Itoa(file))
	}
	p.w.Sh(`git add .; git commit -qm files`)
	agents := []*agent{startAgent(p.w, "--no-home"), startAgent(p.w, "--no-home")}
	for range modelDeeds {
		d := p.next(append(agents, nil)[p.random.IntN(3)])
		p.deeds = append(p.deeds, d)
		t.Logf("%s: %s", cmp.Or(d.by, &agent{ID: "person"}).ID, d.command)
		if d.by == nil {
			p.w.Sh(d.command)
		} else {
			d.by.call(d.command)
		}
	}
	for _, a := range agents {
		a.end().Exits(0)
	}
	for _, a := range agents {
		p.check(t, func(d deed) bool { return d.by == a }, "--agent-only", a.ID)
		p.check(t, func(d deed) bool { return d.by == a || d.by == nil }, a.ID)
		steps := a.listSteps()
		for _, i := range p.random.Perm(len(steps))[:min(len(steps), 3)] {
			p.check(t, func(d deed) bool { return d.by == a && d.command == steps[i].Call }, steps[i].ID)
		}
	}
}
