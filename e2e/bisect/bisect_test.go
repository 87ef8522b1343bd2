// Package bisect tests, from outside, that bisect finds the step and leaves no trace.
package bisect

import (
	"bufio"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/treecmp"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func begin(t *testing.T, script string) *world.World {
	t.Helper()
	t.Parallel()
	w := world.New(t)
	w.Sh(script)
	return w
}

// counting makes n the numbers 1 to 5, a step for each.
var counting = []string{"> count", "echo 1 >n", "echo 2 >n", "echo 3 >n", "echo 4 >n", "echo 5 >n"}

const belowThree = `test $(cat n) -lt 3`

// bisect runs a script, and requires that home is as before, and the copy gone.
func bisect(w *world.World, script string, args ...string) world.Result {
	w.T.Helper()
	const stored = `find "$1/sealed/store" -type f -printf '%p %s %T@\n' | sort`
	work, store := w.Tree(), w.Sh(stored, w.Store)
	r := w.Try(append(append([]string{"bisect"}, args...), "--", "bash", "-ec", script)...)
	w.Check(work)
	if after := w.Sh(stored, w.Store); after != store {
		w.T.Errorf("the store held\n%s\nand holds\n%s", store, after)
	}
	leavesNoCopy(w)
	return r
}

func leavesNoCopy(w *world.World) {
	w.T.Helper()
	if left := w.Sh(`find "$TMPDIR" -maxdepth 1 -name '*bisect*'`); left != "" {
		w.T.Errorf("%s is left", left)
	}
}

func finds(w *world.World, want world.ListedStep, script string, args ...string) world.Result {
	w.T.Helper()
	r := bisect(w, script, append(args, "--json")...).Exits(0)
	if got := world.Decode[struct{ Step world.ListedStep }](r).Step; got != want {
		w.T.Fatalf("found %+v, want %+v: %s", got, want, r)
	}
	return r
}

func TestItFindsTheStepByGitsStatuses(t *testing.T) {
	w := begin(t, `echo 0 >n`)
	session := w.RunAgent(counting...)
	steps := session.Steps
	r := finds(w, steps[2], `echo said; `+belowThree)
	if !strings.Contains(r.Stderr, "said") {
		t.Errorf("the command's output is lost: %s", r)
	}
	finds(w, steps[0], `grep -q 0 n || exit 127`)
	finds(w, steps[4], `if grep -q 2 n; then exit 125; fi; ! grep -q 5 n`)
	bisect(w, belowThree).Says("> count", "Bash: echo 3 >n", "snapguard undo "+steps[2].ID)
	bisect(w, `if grep -q 2 n; then exit 125; fi; `+belowThree).Exits(1).Says("any of these", steps[1].ID+"  Bash", steps[2].ID+"  Bash")
	bisect(w, `exit 125`).Exits(1).Says("every step")
	bisect(w, `false`).Exits(1).Says("already fails at the start")
	bisect(w, `true`, "--json").Exits(1).Says("still passes at the end", `{"error"`)
	bisect(w, `exit 128`).Exits(1).Says("aborts")
	bisect(w, `kill -KILL $$`).Exits(1).Says("status 137")
	w.Try("bisect", "--", "./missing").Exits(1).Says("cannot be run", "absolute path")
	for _, args := range [][]string{{}, {"true"}, {"--"}, {"a", "b", "--", "true"}, {"5m-ago", "--", "true"}} {
		w.Try(append([]string{"bisect"}, args...)...).Exits(2)
	}
	w.With("TMPDIR="+w.Work).Try("bisect", "--", "true").Exits(1).Says("TMPDIR")

	w.Wrap("true")
	bisect(w, belowThree).Exits(1).Says("nothing to search")
	finds(w.In("/"), steps[2], belowThree, session.ID)
	w.Run("__complete", "bisect", "").Says(session.ID)
}

func TestOneRunLeavesNothingForTheNext(t *testing.T) {
	w := begin(t, `echo 0 >n; echo same | tee kept >scribbled; ln kept twin; echo 0 >built; touch -d yesterday built`)
	w.Configure(`exclude = ["/out"]`)
	steps := w.RunAgent("echo 1 >n; cp n built", "echo 2 >n", "echo 3 >n", "echo 4 >n", "echo 5 >n; mkdir out; cp n out").Steps
	finds(w, steps[2], `
		ls -i kept >>~/inodes
		test ! -e junk -a ! -e out -a "$(cat scribbled)" = same -a kept -ef twin || exit 200
		mkdir -p junk/closed out; touch junk/closed/f; chmod 0 junk/closed; chmod 500 junk
		touch -r scribbled ../time; echo else >scribbled; touch -r ../time scribbled
		if [ n -nt built ]; then cp n built; fi
		test $(cat built) -lt 3`).Says("runs without ~/proj/out (excluded)")
	if inodes := w.Sh(`sort -u ~/inodes | wc -l`); inodes != "1" {
		t.Errorf("a file that never changed was copied %s times", inodes)
	}
}

func TestLinksVariablesAndDependenciesLeadToTheCopy(t *testing.T) {
	w := begin(t, `echo 0 >n; mkdir -p sub/node_modules/dep bin ~/shared; echo dep >sub/node_modules/dep/f; echo shared >~/shared/f
		ln -s "$PWD/n" sub/absolute; ln -s ../shared outward; ln -s proj ~/alias; ln -s ~/alias/n sub/aliased
		printf '#!/bin/sh\ncat "${0%%/*}/../n"' >bin/number; chmod +x bin/number`)
	w.Configure(`exclude = ["node_modules"]`)
	steps := w.RunAgent(counting...).Steps
	finds(w.In("sub").With("PATH="+w.Work+"/bin:/usr/bin:/bin"), steps[2], `
		n=$(cat ../n)
		test "$(cat absolute aliased node_modules/dep/f ../outward/f; number)" = "$(printf '%s\n' $n $n dep shared $n)" || exit 200
		echo spoilt | tee absolute aliased node_modules/dep/f "$PWD/new"
		test $n -lt 3`).Says("node_modules is not in each")
}

func TestGitInALinkedWorktreeWorksOnACopyOfItsRepository(t *testing.T) {
	w := begin(t, `mkdir ~/main; cd ~/main; git init -q; echo 0 >n; git add n; git commit -qm 0; git worktree add -q ~/proj`)
	steps := w.RunAgent("echo 1 >n; git commit -qam 1", "echo 3 >n; git commit -qam 3", "echo 4 >n; git commit -qam 4").Steps
	repository := treecmp.Read(t, w.Path("~/main"))
	finds(w.With("GIT_WORK_TREE="+w.Work), steps[1], `n=$(git log -1 --format=%s) && git commit -q --allow-empty -m 9 && git tag once || exit 200; test $n -lt 3`)
	treecmp.Check(t, repository, w.Path("~/main"))
}

func TestAStepThatRemovesTheDirectoryAndAnEditBetweenCalls(t *testing.T) {
	w := begin(t, `mkdir sub; touch sub/f g`)
	steps := w.RunAgent("touch a", "! rm g", "rm -r sub", "mkdir sub").Steps
	finds(w.In("sub"), steps[2], `test -e f`)
	bisect(w, `test -e g`).Exits(0).Says(steps[1].ID, "No tool call")
}

func TestARunningSessionIsSearchedUpToNow(t *testing.T) {
	w := begin(t, `echo 0 >n`)
	w.Wrap(w.AgentScript("echo 1 >n", "echo 3 >n; snapguard bisect -- bash -c '"+belowThree+"'")).Says("first fails", "Bash: echo 3 >n")
}

func TestDamageIsNoVerdict(t *testing.T) {
	w := begin(t, `echo 0 >n`).With("SNAPGUARD_BACKEND=copy")
	packs := w.Store + "/sealed/store/packs/*"
	w.RunAgent("echo 1 >n", "! ls "+packs+" >../../older", "echo 2 >n", "touch a", "! ls "+packs+" | grep -vxFf ../../older >../../lost", "echo 3 >n")
	w.Sh(`rm -f $(cat ../../lost)`)
	w.Try("bisect", "--", "bash", "-c", belowThree).Exits(1).Says("damaged", "skipped")
}

func TestASignalEndsAllThatTheCommandStartedAndRemovesTheCopy(t *testing.T) {
	w := begin(t, `echo 0 >n`)
	w.RunAgent("echo 3 >n")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
		cmd := w.Command("snapguard", "bisect", "--", "bash", "-c", `(trap '' TERM; echo ready; exec sleep 1000) & wait`)
		stderr, err := cmd.StderrPipe()
		testenv.Must(t, err)
		process, output := w.Start(cmd), bufio.NewReader(stderr)
		for line := ""; line != "ready\n"; {
			line, err = output.ReadString('\n')
			testenv.Must(t, err)
		}
		testenv.Must(t, cmd.Process.Signal(signal))
		rest, err := io.ReadAll(output) // It ends only once sleep has.
		if process.Wait().Exits(1); err != nil || !strings.Contains(string(rest), "interrupted") {
			t.Errorf("after %s it says %q, %v", signal, rest, err)
		}
		leavesNoCopy(w)
	}
}

func TestALinkedDirectoryIsCopiedAsItIsNow(t *testing.T) {
	w := begin(t, `mkdir ../../lib; echo 0 >../../lib/n; ln -s ../../lib lib`)
	steps := w.RunAgent("echo 4 >lib/n", "touch a", "touch b").Steps
	finds(w, steps[len(steps)-1], `grep -qx 4 lib/n || exit 200; echo spoilt >lib/n; test ! -e b`).Says("as it is now")
	if got := w.Read(w.Top + "/lib/n"); got != "4\n" {
		t.Errorf("the linked directory now has %q", got)
	}
}
