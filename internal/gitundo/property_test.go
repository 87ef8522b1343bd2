package gitundo

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

var seeds = flag.Int("seeds", 10, "how many random histories to play")

// In an action, N stands for a number that is used once, B for one of a few
// branches, F for one of a few files, and WHO for the actor.
var actions = []string{
	"c WHO-N", "c WHO-N", "c WHO-N", "echo N >>F; git add F; git commit -qm WHO-N",
	"echo N >>F; git add F", "git rm -qf F", "git status",
	"git branch B", "git branch -D B", "git switch B", "git switch -c B", "git branch -m B", "git switch --detach",
	"git tag -am N tag-N", "git tag -d $(git tag | head -1)",
	"git reset --hard @^", "git reset --soft @^", "git merge --ff-only B",
	"echo N >>F; git stash -um WHO-N", "echo N >>F; git stash -um WHO-N", "git stash pop", "git stash drop",
	"git gc", "git reflog expire --expire-unreachable=now --all; git gc --prune=now", "git pack-refs --all",
	"git worktree add ../w-N", "git worktree add ../w-N B", "rm -r $(ls -d .git/worktrees/* | head -1)",
}

// turn returns a script of a few actions, of which any may fail.
func turn(random *rand.Rand, who string) string {
	var script []string
	for range 1 + random.IntN(4) {
		action := strings.NewReplacer(
			"WHO", who, "N", fmt.Sprint(random.Uint32()), "F", fmt.Sprint("f", random.IntN(3)),
			"B", []string{"main", "x", "y", "y/z"}[random.IntN(4)],
		).Replace(actions[random.IntN(len(actions))])
		if random.IntN(3) == 0 {
			action = `cd $(git worktree list --porcelain | sed -n 's/^worktree //p' | sort | tail -1); ` + action
		}
		script = append(script, "("+action+") >/dev/null 2>&1 || true")
	}
	return strings.Join(script, "\n")
}

// personsWork lists the person's stashes, and their commits with each branch that has them.
func (l *lab) personsWork() []string {
	return strings.Split(l.sh(`git stash list --format=%gs | grep person || true
		for b in $(git for-each-ref --format='%(refname)' refs/heads); do git log --grep=person --format="$b %s" $b --; done`), "\n")
}

// play returns the person's work that no action of the agent put where it is.
func play(l *lab, random *rand.Rand, withPerson bool) (work []string) {
	var placedByAgent []string
	for range 4 {
		before := l.personsWork()
		script := turn(random, "agent")
		l.Logf("agent:\n%s", script)
		l.agent(script)
		placedByAgent = append(placedByAgent, without(l.personsWork(), before)...)
		if withPerson {
			script := turn(random, "person")
			l.Logf("person:\n%s", script)
			l.sh(script)
		}
	}
	return without(l.personsWork(), append(placedByAgent, ""))
}

func without(all, some []string) []string {
	return slices.DeleteFunc(all, func(s string) bool { return slices.Contains(some, s) })
}

// unbornHeads lists the worktrees whose HEAD names no commit.
func (l *lab) unbornHeads() string {
	return l.sh(inEachWorktree("git rev-parse -q --verify HEAD >/dev/null || pwd"))
}

func TestTwoActors(t *testing.T) {
	flavors := []flavor{systemGit, reftable, split, files, newest}
	for seed := range testenv.Seeds(*seeds) {
		f := flavors[seed%len(flavors)]
		t.Run(fmt.Sprint(seed, " ", f.name), func(t *testing.T) {
			l := newLab(t, f)
			l.sh("c f0; c f1; c f2; git branch x; echo >f0; git stash -q")
			was, withPerson := l.state(), seed%4 != 0
			work := play(l, rand.New(rand.NewPCG(uint64(seed), 12)), withPerson)
			left, unborn, safety := l.state(), l.unbornHeads(), l.snapshot()

			l.Log(summary(l.undo()))
			if lost := without(work, l.personsWork()); len(lost) > 0 {
				t.Errorf("lost %q", lost)
			}
			l.equal("HEADs on no commit", l.unbornHeads(), unborn)
			if !withPerson {
				l.equal("after the undo", l.state(), was)
			}

			// An undo is a span like any other.
			l.spans = []Span{{safety, l.snapshot()}}
			l.Log(summary(l.undo()))
			l.equal("after taking the undo back", l.state(), left)
		})
	}
}
