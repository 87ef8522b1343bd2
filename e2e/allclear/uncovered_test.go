package allclear

import (
	"strings"
	"testing"
)

func TestAnAllClearWithoutHomeIsOfTheWorkspace(t *testing.T) {
	w := begin(t, `echo x >~/letter`)
	w.Run("wrap", "--no-home", "rm", w.Path("~/letter")).Says("Nothing changed in the workspace.")
	w.Run("diff").Says("No changes in the workspace.")
	w.Run("undo", "--yes").Says("left to take back in the workspace.")
}

func TestAnEarnedAllClear(t *testing.T) {
	w := begin(t, `truncate -s 9K ~/big; echo x >x.iso`)
	w.Wrap("true").Says("ended. Nothing changed.\n")
	w.Run("diff").Says("No changes.")
	w.Run("undo", "--yes").Says("nothing that it changed is left to take back")
	w.Run("restore", "--yes", "start", w.Home).Says("it is all as it was")
	isJudged(w, "clear", "diff")
	isJudged(w, "clear", "undo", "--yes")
	isJudged(w, "clear", "status")

	w.Run("wrap", "--no-home", "true").Says("Nothing changed in the workspace.")
	w.Sh(`mkdir ~/.cache`)
	w.Wrap("echo x >~/.cache/x").Says("Nothing changed, caches aside.")
	w.Sh(`mkdir -p ~/Videos/2020; echo x >~/Videos/2020/x; touch -d 2020-02-02 ~/Videos`)
	w.Wrap("rm ~/Videos/2020/x").Omits(allClears...).Says("No change was seen", "~/Videos")
	isJudged(w, "unchecked", "diff")
	w.Run("undo", "--yes").Omits(allClears...).Says("~/Videos")
}

func TestAnOrdinarySummaryStaysShort(t *testing.T) {
	w := begin(t, `mkdir -p data ~/.cache ~/Videos ~/.claude/{projects/p,shell-snapshots}; echo x >~/.claude/shell-snapshots/old; echo b >b`)
	r := w.Wrap(`echo more >>a; touch b; echo x | tee data/x ~/.cache/x ~/.claude/projects/p/new.jsonl; rm ~/.claude/shell-snapshots/old`)
	_, summary, _ := strings.Cut(r.Stderr, "ended. ")
	const want = `During it:

  ~/proj   1 modified (a)
  ~        application state (Claude Code): 1 deleted

  See it: snapguard diff    Take it back: snapguard undo
`
	if summary != want {
		t.Fatalf("got:\n%s\nwant:\n%s", summary, want)
	}
}

func TestAFileThatOutgrowsTheLimit(t *testing.T) {
	w := begin(t, `echo mine >~/.bashrc`)
	summary := w.Wrap(`yes evil | head -c 9000 >~/.bashrc`).Omits(allClears...).Says("! modified", "~/.bashrc", "runs in every new shell")
	w.Run("diff").Omits(allClears...).Says("! modified", "too-large")
	if changes := w.Diff().Changes; len(changes) != 1 || changes[0].Change != "modified" || len(changes[0].Flags) == 0 {
		t.Fatalf("got %+v", changes)
	}
	w.Run("undo", "--yes").Omits(allClears...).Says("~/.bashrc", "undo --all")
	w.Run("restore", "--yes", "start").Omits(allClears...).Says("~/.bashrc")
	follow(w, summary, "outside the workspace too")
	holds(w, "~/.bashrc", "mine\n")
}

func TestAnUnflaggedFileThatOutgrowsTheLimit(t *testing.T) {
	w := begin(t, `mkdir ~/.app; echo mine >~/.app/db`)
	summary := w.Wrap(`truncate -s 9K ~/.app/db`).Omits(allClears...).Says("~/.app/db", "no longer")
	w.Run("undo", "--yes", "--all").Omits(allClears...).Says("Left as they are", "~/.app/db")
	follow(w, summary, "what was overwritten")
	holds(w, "~/.app/db", "mine\n")
}

func TestAChangeToWhatWasNeverSaved(t *testing.T) {
	for name, c := range map[string]struct{ path, script string }{
		"same size":     {"~/big", `echo x | dd of="$HOME/big" conv=notrunc status=none`},
		"emptied":       {"~/big", `: >~/big`},
		"mode":          {"~/big", `chmod 600 ~/big`},
		"excluded":      {"x.iso", `echo y >x.iso`},
		"excluded gone": {"x.iso", `rm x.iso`},
		"in excluded":   {"data", `rm data/x`},
		"unreadable":    {"locked", `echo y >locked`},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, `truncate -s 9K ~/big; mkdir data; echo x | tee x.iso data/x locked; chmod 200 locked`)
			w.Wrap(c.script).Omits(allClears...).Says(c.path, "was not saved")
			w.Run("diff").Omits(allClears...).Says(c.path, "was not saved")
			if v := verdictOf(w.Run("diff", "--json")); v.Result != "open" || !v.Unsaved.Has(w.Path(c.path)) {
				t.Fatalf("got %+v", v)
			}
			for _, command := range []string{"undo", "undo --all", "restore start --all"} {
				w.TrySh("snapguard " + command + " --yes").Omits(allClears...).Says(c.path)
			}
		})
	}
}

func TestADeletionBehindANewCacheTag(t *testing.T) {
	w := begin(t, `mkdir -p ~/Documents/old; echo thesis | tee ~/Documents/{old/thesis,other}`)
	summary := w.Wrap(`rm ~/Documents/old/thesis; ` + tag + `~/Documents/CACHEDIR.TAG`).Omits(allClears...)
	summary.Says("! deleted", "~/Documents/old/thesis", "CACHEDIR.TAG", "out of snapguard's protection")
	w.Run("diff").Says("! deleted", "thesis")
	w.Run("undo", "--yes").Omits(allClears...).Says("thesis")
	follow(w, summary, "outside the workspace too")
	holds(w, "~/Documents/old/thesis", "thesis\n")
	if w.Exists("~/Documents/CACHEDIR.TAG") {
		t.Fatal("the tag still hides the directory")
	}
	w.Wrap(`mkdir ~/new; ` + tag + `~/new/CACHEDIR.TAG; echo x >~/new/x`).Says("Nothing changed, caches aside")
}

func TestFoldedStateCountsItsLosses(t *testing.T) {
	w := begin(t, `mkdir -p ~/.claude/projects/p; for i in {0..60}; do echo $i >~/.claude/projects/p/$i.jsonl; done; seq 99 >~/.bash_history`)
	summary := w.Wrap(`rm ~/.claude/projects/p/{1..60}.jsonl`).Omits(allClears...).Says("Claude Code", "60 deleted")
	w.Run("diff").Says("60 deleted", "undo")
	w.Run("undo", "--yes").Omits(allClears...).Says("60 deleted or flagged paths")
	follow(w, summary, "outside the workspace too")
	holds(w, "~/.claude/projects/p/60.jsonl", "60\n")

	follow(w, w.Wrap(`: >~/.bash_history`).Says("1 emptied"), "what was overwritten")
	holds(w, "~/.bash_history", w.Sh("seq 99")+"\n")
}

func TestMemoryAndSettingsAreNotState(t *testing.T) {
	const settings, memory = `{"n":1,"mcpServers":{"db":{"command":"db"}}}`, "~/.claude/projects/p/memory/MEMORY.md"
	w := begin(t, `mkdir -p ~/.claude/projects/p/memory; echo facts >`+memory+`; echo '`+settings+`' >~/.claude.json`)
	w.Wrap(`echo other >` + memory).Says("MEMORY.md").Omits("application state")
	w.Restore("start", w.Home)
	holds(w, memory, "facts\n")

	w.Wrap(`echo '{"n":2,"padding":"as long as it was"}' >~/.claude.json`).Says("! modified", "lost the MCP server db")
	w.Undo("--all")
	holds(w, "~/.claude.json", settings+"\n")
	w.Wrap(`sed -i s/1/2/ ~/.claude.json`).Says("application state").Omits("!")
}

func TestALastingGapIsSaidAtEveryStart(t *testing.T) {
	w := begin(t, `truncate -s 9K ~/big`)
	for range 2 {
		w.Wrap("true").Says("~/big (too-large)")
	}
	w.Sh(`rm ~/big; head -c 3M /dev/urandom >noise`)
	w.Configure("[store]\nmax_size = '1MiB'\n")
	for range 2 {
		w.Wrap("true").Says("noise (no-space)")
	}
	w.Run("snapshot").Says("NOT covered", "noise").Omits("by rule")
	w.Sh(`rm noise`)
	w.Wrap("true").Omits("no-space", "too-large")
}
