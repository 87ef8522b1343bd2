package follow

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/watcher"
)

// Each command works on a directory of its own, $C, so that one session tries them all.
func TestWhatACallDestroysOnAnotherDiskComesBack(t *testing.T) {
	commands := []string{
		`rm -rf @`,
		`rm -r @/*`,
		`cd @ && rm -f *.log sub/c.log`,
		`pushd @/sub >/dev/null; rm ../a.txt; popd >/dev/null`,
		`d=@; (rm "${d}"/{a.txt,b.log})`,
		`env X=1 timeout 60 sh -c 'rm -r @/sub'`,
		`: >@/a.txt; echo new | tee @/b.log >/dev/null`,
		`sed -i s/a/z/ @/a.txt; truncate -s 0 @/b.log; dd if=/dev/zero of=@/sub/c.log bs=9 count=1 status=none`,
		`mv @/a.txt @/b.log; mv @/sub @/moved`,
		`cp f @/a.txt; ln -sf nowhere @/b.log; install f @/sub/c.log`,
		`find @ -name '*.log' -delete`,
		`find @ -type f -print0 | xargs -0 rm`,
		`for f in $(ls @/*.txt); do shred -u "$f"; done`,
		`chmod -R go-rwx @`,
		`rm -rf @/$UNSET`,
	}
	s := newScene(t, `echo f >f`)
	for i, command := range commands {
		dir := "$D/" + string(rune('a'+i))
		s.Sh(`cp -a $D/old ` + dir)
		commands[i] = strings.ReplaceAll(command, "@", dir)
	}
	before := s.state(s.disk)
	s.session(s.call(commands...)).Says("disk").Omits("Nothing changed", "NOT")
	s.steps(len(commands))
	damaged := s.state(s.disk)
	s.Run("undo", "--all", "--yes")
	s.requireState(s.disk, before)
	s.Run("redo", "--yes")
	s.requireState(s.disk, damaged)
}

func TestRsyncAndGitOnAnotherDisk(t *testing.T) {
	testenv.NeedPrograms(t, "rsync", "git")
	s := newScene(t, `mkdir empty; git init -q $D/repo; cd $D/repo; echo 1 >tracked; git add .; git commit -qm one; echo 2 >tracked; echo u >untracked`)
	s.session(s.call(`rsync -a --delete empty/ $D/old`, `git -C $D/repo clean -fdq`, `cd $D/repo; git reset -q --hard`))
	s.Run("undo", "--all", "--yes")
	s.prints(`cd $D; cat old/a.txt old/sub/c.log repo/tracked repo/untracked`, "a c 2 u")
}

func TestEveryCommandKnowsANamedPath(t *testing.T) {
	s := newScene(t, ``)
	before := s.state(s.disk)
	s.session(s.call(`rm -rf $D/old`)+s.edit(s.disk+"/keep", "new")).Says("old/", "keep")
	steps := s.steps(2)
	s.Run("diff").Says("a.txt", "keep")
	s.Run("diff", "--step", steps[0]).Says("a.txt").Omits("keep")
	s.Run("log", s.disk+"/keep").Says(steps[1])
	s.Run("status").Omits("disk/old")
	s.Run("undo", "--yes").Says("undo --all")

	s.Run("restore", "--yes", "start", s.disk+"/old/sub/c.log")
	s.prints(`cat $D/old/sub/c.log`, "c")
	s.Run("redo", "--yes")
	s.Run("undo", "--yes", steps[1])
	s.prints(`ls $D; cat $D/keep`, "keep keep")
	s.Run("undo", "--yes", steps[0])
	s.requireState(s.disk, before)

	s.Sh(`rm -r $D/*`)
	s.Run("restore", "--yes", "start", s.disk)
	s.requireState(s.disk, before)
	s.Run("verify")
}

func TestTheFirstStateOfAPathLastsWhenItsDirectoryIsNamedLater(t *testing.T) {
	for _, undo := range []string{"the session", "its steps"} {
		t.Run(undo, func(t *testing.T) {
			s := newScene(t, ``)
			before := s.state(s.disk)
			s.session(s.call(`echo 2 >$D/old/a.txt`, `rm $D/old/sub/c.log`, `rm -r $D/old/sub`, `chmod -R go-rwx $D/old`, `echo 3 >$D/old/b.log`, `rm -r $D/old`))
			args := []string{"--all"}
			if undo == "its steps" {
				args = s.steps(6)
			}
			s.Run(append([]string{"undo", "--yes"}, args...)...)
			s.requireState(s.disk, before)
		})
	}
}

func TestAGlobOfManyFilesIsCapturedAsItsDirectory(t *testing.T) {
	s := newScene(t, `cd $D/old; for i in $(seq 100); do echo $i >$i.csv; done`)
	before := s.state(s.disk)
	s.session(s.call(`rm $D/old/*.csv`) + `echo mine >>$D/old/a.txt`)
	s.Run("undo", "--all", "--agent-only", "--yes")
	s.prints(`cat $D/old/a.txt; echo a >$D/old/a.txt`, "a mine")
	s.requireState(s.disk, before)
}

func TestALargeFileInHomeIsCapturedBeforeItIsOverwritten(t *testing.T) {
	s := newScene(t, `mkdir ~/Videos ~/Music; cd; for f in Videos/a Videos/b Music/c; do seq 9999 >$f; done; echo list >Music/list`)
	s.Configure("[home]\nmax_file_size = \"10kB\"\n")
	videos, music := s.state("~/Videos"), s.state("~/Music")
	s.session(s.call(`seq 2 9999 >~/Videos/a`, `truncate -s 0 ~/Videos/b`) + "rm ~/Music/list\n" + s.call(`find ~/Music -type f -exec shred {} +`))
	s.Run("restore", "--yes", "start", "--to", s.Top+"/copy", s.Path("~/Videos"))
	s.prints(`find ../../copy -type f -exec wc -l {} \; | cut -d' ' -f1`, "9999 9999")
	s.Run("restore", "--yes", "start", "--to", s.Top+"/one", s.Path("~/Videos/a"))
	s.prints(`wc -l <../../one/Videos/a`, "9999")
	s.Run("undo", "--all", "--yes")
	s.requireState("~/Videos", videos)
	s.requireState("~/Music", music)
}

func TestWhatIsNotCapturedForACall(t *testing.T) {
	s := newScene(t, `mkdir -p ~/.cache/app $D/private; echo token >~/.cache/app/token; echo s >$D/private/s; truncate -s 1G $D/input`)
	s.Configure(`exclude = ["private/"]`)
	s.session(s.call(
		`sleep 0.1; mkdir $D/scratch; echo x >$D/scratch/x`, `rm -r $D/scratch`,
		`rm $D/private/s`, `wc -c $D/input; test -n "$(some-tool $D/input 2>&1)"`,
		`echo x >/dev/null; rm -rf /proc/self/* /sys/kernel/notes 2>/dev/null || true`,
		`rm -f ~/.local/share/snapguard/nothing`, `rm ~/.cache/app/token`,
	))
	if roots := s.roots("named"); len(roots) != 1 || roots[0] != s.Path("~/.cache/app/token") {
		t.Fatalf("the named roots are %q, want only the token", roots)
	}
	s.Run("undo", "--all", "--yes")
	s.prints(`cat ~/.cache/app/token`, "token")
}

func TestNoHomeHoldsForWhatACallNames(t *testing.T) {
	s := newScene(t, `echo doc >~/doc`)
	s.session(s.call(`rm ~/doc $D/keep`), "--no-home")
	if roots := s.roots("named"); len(roots) != 1 || roots[0] != s.disk+"/keep" {
		t.Fatalf("the named roots are %q, want only the one outside home", roots)
	}
}

func TestWhatDoesNotFitIsSaid(t *testing.T) {
	s := newScene(t, `head -c 6M /dev/urandom >$D/old/big`)
	s.Configure("[store]\nmax_size = \"4MiB\"\n")
	s.session(s.call(`rm -r $D/old`)).Says("NOT saved before a tool call", "old/big")
	s.Try("undo", "--all", "--yes").Says("big")
	s.prints(`cat $D/old/a.txt`, "a")
}

func TestInstalledHooksAloneCaptureWhatACallNames(t *testing.T) {
	s := newScene(t, `mkdir -p ~/Documents/deep; echo doc >~/Documents/deep/doc`)
	before := s.state(s.disk)
	s.Sh(s.call(`rm -r $D/old ~/Documents`) + s.tell("SessionEnd", "", "", ""))
	testenv.Eventually(t, "the session's end", func() bool { return !s.lastSession().Live })
	s.Run("undo", "--all", "--yes")
	s.requireState(s.disk, before)
	s.prints(`cat ~/Documents/deep/doc`, "doc")
}

func TestStepsReachIntoHome(t *testing.T) {
	s := newScene(t, `mkdir ~/Documents; echo first >~/Documents/plan`)
	s.session(s.edit("~/Documents/plan", "agent") + "echo hand >~/Documents/plan\n" + s.edit("~/Documents/plan", "again") + s.edit("~/new", "new"))
	steps := s.steps(3)
	s.Run("undo", "--yes", steps[2])
	s.prints(`ls ~`, "Documents proj")
	s.Run("undo", "--yes", steps[1])
	s.prints(`cat ~/Documents/plan`, "hand")
	s.Try("undo", "--yes", steps[0]).Says("plan")
	s.prints(`cat ~/Documents/plan`, "hand")
	s.Run("undo", "--yes", "--force", steps[0])
	s.prints(`cat ~/Documents/plan`, "first")
}

func TestAgentOnlyKeepsAHandEditInHome(t *testing.T) {
	s := newScene(t, `seq 9 >~/plan`)
	s.session(s.call(`sed -i s/1/one/ ~/plan`) + "sed -i s/5/mine/ ~/plan\n" + s.call(`sed -i s/9/nine/ ~/plan`))
	s.Run("undo", "--yes", "--all", "--agent-only")
	s.prints(`cat ~/plan`, "1 2 3 4 mine 6 7 8 9")
}

func TestWithTheDaemonStepsCoverAllOfHome(t *testing.T) {
	s := newScene(t, `mkdir -p ~/Documents ~/.claude/projects; echo first >~/Documents/plan; echo doc >~/Documents/other
		echo 'echo $1 >~/Documents/plan' >write.sh; echo 'rm ~/Documents/other' >clean.sh`)
	s.Configure("[metrics]\nlisten = \"\"\n")
	s.Start(s.Command("snapguard", "daemon", "--backend", "copy")) // It keeps no journal for a native snapshot.
	testenv.Eventually(t, "the daemon's journal of home", func() bool {
		store, err := repo.Open(repo.Options{Path: s.Store})
		return err == nil && watcher.Client{Dir: store.DaemonDir()}.Since(t.Context(), s.Home, "").Token != ""
	})
	s.session(s.call(`sh write.sh agent`, `touch f`, `true`)+"echo hand >~/Documents/plan\n"+
		s.call(`sh write.sh again`, `sh -c 'date >>$(echo ~)/.claude/projects/log.jsonl'`, `sh clean.sh`), "--backend", "copy")
	steps := s.steps(4)
	s.Run("diff", "--step", steps[3]).Says("other").Omits("plan", "proj/")
	s.Run("undo", "--yes", steps[3])
	s.Run("undo", "--yes", steps[2], "--", s.Path("~/Documents/plan"))
	s.prints(`cat ~/Documents/*; ls`, "doc hand clean.sh f write.sh")
}

func TestAVaultTakesASessionWhoseStartHasGainedRoots(t *testing.T) {
	s := newScene(t, ``)
	s.Configure("[vault]\naddress = \"" + s.Top + "/vault\"\n")
	s.session("snapguard vault push\n" + s.call(`rm $D/keep`))
	s.Run("vault", "push")
	step := s.steps(1)[0]
	s.Run("--store", s.Top+"/vault", "restore", "--yes", step, s.disk+"/keep")
	s.prints(`cat $D/keep`, "keep")
}

func TestUndoAfterAPullNamesWhatTheStartLacks(t *testing.T) {
	s := newScene(t, ``)
	s.Configure("[vault]\naddress = \"" + s.Top + "/vault\"\nwait = \"5m\"\n")
	s.session(s.call(`rm $D/keep`))
	s.Run("vault", "push")
	fresh := s.With("SNAPGUARD_STORE=" + s.Top + "/fresh")
	fresh.Run("vault", "pull")
	fresh.Run("diff").Omits("Nothing changed").Says("keep")
	undone := fresh.Run("undo", "--all", "--yes").Omits("as it was", "already").Says("NOT taken back")
	_, command, _ := strings.Cut(undone.Stdout, "\n  snapguard restore ")
	command, _, _ = strings.Cut(command, "\n")
	fresh.Sh("snapguard restore --yes " + command)
	s.prints(`cat $D/keep`, "keep")
}

func TestYourNewFilesStayInADirectoryThatACallNames(t *testing.T) {
	for _, command := range []string{
		`find ~/Documents -name '*.tmp' -delete`, `cp -r src/. ~/Documents`, `chmod 755 ~/Documents`, `rm -f ~/Documents/{o*,a*}`,
	} {
		t.Run(command, func(t *testing.T) {
			s := newScene(t, `mkdir -p ~/Documents src/sub; echo old >~/Documents/old; echo new >src/sub/new`)
			// The file clock lags, so each of the user's files keeps its distance from the call.
			s.session("sleep 0.1; echo 1 >~/Documents/before; sleep 0.1\n" + s.call(command) + "sleep 0.1; echo 2 >~/Documents/after")
			s.Run("undo", "--all", "--yes")
			s.prints(`ls ~/Documents`, "after before old")
		})
	}
}

func TestAnEmptiedLogInHomeComesBack(t *testing.T) {
	s := newScene(t, `mkdir ~/logs ~/.app; seq 3 | tee ~/logs/a.log >~/.app/b.log`)
	s.session(`: >~/logs/a.log`).Says("emptied", "undo --all")
	s.Run("undo", "--all", "--yes")
	s.session(s.call(`: >~/.app/b.log`)).Says("snapguard undo")
	s.Run("undo", "--all", "--yes")
	s.prints(`cat ~/logs/a.log ~/.app/b.log`, "1 2 3 1 2 3")
}
