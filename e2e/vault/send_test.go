package vault

import (
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestWrapSendsItsStartFirstAndItsEndAfter(t *testing.T) {
	l := served(t)
	l.Sh(`head -c 2M /dev/urandom >~/large`) // Home then follows in a commit of its own.
	during := world.Decode[status](l.Run("wrap", "snapguard", "vault", "status", "--json").Omits("warning"))
	if len(during.Snapshots) != 1 || during.Snapshots[0].Trigger != "session-start" || during.Snapshots[0].Partial {
		t.Errorf("the command saw %+v", during)
	}
	l.settle()
	if after := l.status(); len(after.Snapshots) != 2 || len(after.Unsent) > 0 {
		t.Errorf("got %+v", after)
	}
}

func TestTheWorkspaceCountsEvenIfHomeDoesNotFit(t *testing.T) {
	l := served(t, "--max-size", "1MiB")
	l.Sh(`head -c 3M /dev/urandom >~/large`)
	l.Wrap(`rm .env; echo ran`).Says("ran", "the vault has the workspace, but NOT home", "is full")
	l.settle()
	l.Sh(`echo later >src/a`)
	later := l.Snapshot().ID
	l.Try("vault", "push", "--json").Exits(1).Says("vault-full")
	full := l.status()
	if !full.Snapshots[0].Partial || full.find(later) == nil || len(full.Unsent) == 0 {
		t.Errorf("got %+v", full)
	}
	other := l.With("SNAPGUARD_STORE=" + l.Top + "/other")
	other.Run("vault", "pull")
	other.Run("show", "start", ".env").Says("secret")
	other.Try("show", "start", l.Path("~/notes")).Exits(1)

	l.stop()
	l.serve()
	l.Run("vault", "push")
	other.Run("vault", "pull")
	other.Run("show", "start", l.Path("~/notes")).Says("notes")
	if s := l.status(); s.Snapshots[0].Partial || len(s.Unsent) > 0 || !s.Snapshots[0].Received.Equal(full.Snapshots[0].Received) {
		t.Errorf("got %+v", s)
	}
}

func TestTheCommandRunsIfTheVaultIsAwayOrSlow(t *testing.T) {
	l := served(t)
	l.Configure("vault.wait = '100ms'")
	testenv.Must(t, l.server.Process.Signal(syscall.SIGSTOP))
	l.Wrap(`echo ran`).Says("ran", "does NOT have this session's start", "slow")
	testenv.Must(t, l.server.Process.Signal(syscall.SIGCONT))
	l.settle()
	if s := l.status(); len(s.Snapshots) != 2 {
		t.Errorf("sending did not go on: %+v", s)
	}
	l.stop()
	l.Configure(patient)
	l.Wrap(`echo ran`).Says("ran", "does NOT have this session's start", "cannot be reached")
	l.settle()
}

func TestARescuedFileReachesTheVault(t *testing.T) {
	l := newLab(t)
	l.World = l.With("SNAPGUARD_BACKEND=copy")
	l.Configure(patient + "home.max_file_size = '100KiB'")
	want := l.Sh(`head -c 300K /dev/urandom >~/video; cksum <~/video`)
	l.Wrap(`rm ~/video`)
	w := l.wipe()
	w.Run("vault", "pull")
	if got := w.Sh(`snapguard show "$1" ~/video | cksum`, l.status().Snapshots[0].ID); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASessionOfHooksAloneIsSent(t *testing.T) {
	l := served(t)
	// To the hook, xargs is the agent, and the session ends with it.
	during := l.Sh(`echo | xargs sh -c 'printf "{\"hook_event_name\":\"UserPromptSubmit\",\"session_id\":\"s\",\"cwd\":\"%s\"}" "$PWD" | snapguard hook claude
		until snapguard vault status --json | grep -q "\"partial\":false"; do sleep 0.1; done; snapguard vault status'`)
	if !strings.Contains(during, "session-start") {
		t.Errorf("the agent saw %s", during)
	}
	testenv.Eventually(t, "the session's start and end", func() bool { return len(l.status().Snapshots) == 2 })
	l.settle()
}

func TestAPathThatACallNamesIsSentWhileTheSessionRuns(t *testing.T) {
	l := served(t)
	outside := l.Top + "/outside/data"
	l.Write(outside, "precious")
	l.RunAgent("rm "+outside, `! until snapguard vault status | grep -q checkpoint; do sleep 0.1; done`)
	w := l.wipe()
	w.Run("vault", "pull")
	w.Run("show", l.status().Snapshots[1].ID, outside).Says("precious")
}

func TestASessionWhoseStartIsDroppedGetsNoAllClear(t *testing.T) {
	l := newLab(t)
	l.Wrap(`rm .env`)
	w := l.wipe()
	w.Run("vault", "drop", "--dir", l.dir, l.status().Snapshots[0].ID, "--yes")
	w.Run("vault", "pull")
	w.Run("list", "--all").Says("what it changed is not known").Omits("no changes")
}

func TestTheDaemonSends(t *testing.T) {
	l := served(t)
	id := l.Snapshot("-m", "kept").ID
	l.Start(l.Command("snapguard", "daemon", "--listen", ""))
	testenv.Eventually(t, "the snapshot", func() bool { return l.status().find(id) != nil })
}

func TestAVaultInHomeIsNotCaptured(t *testing.T) {
	l := newLab(t)
	l.World = l.With("SNAPGUARD_VAULT=~/vault")
	l.Wrap(`true`)
	l.settle()
	l.Wrap(`true`).Says("Nothing changed")
	l.settle()
	l.Try("show", "end", l.Path("~/vault/README.txt")).Exits(1)
}
