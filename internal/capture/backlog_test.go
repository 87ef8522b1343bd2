package capture

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/config"
	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/exclude"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

// An account is a home with a workspace beside it.
type account struct {
	*testing.T
	*env.Env
	work string
}

func newAccount(t *testing.T) account {
	top := testenv.Dir(t)
	home, work := top+"/home", top+"/work"
	testenv.Must(t, os.Mkdir(home, 0o700))
	testenv.Must(t, os.Mkdir(work, 0o700))
	settings, err := config.Parse("config.toml", []byte("store.min_free = '1MiB'"), home)
	testenv.Must(t, err)
	e, err := env.Open(env.Env{Home: home, Config: settings}, top+"/store", snap.Copy)
	testenv.Must(t, err)
	e.AppState = exclude.NewAppState(home, func(string) string { return "" }, agents.Footprints())
	return account{t, e, work}
}

func (a account) write(path, text string) {
	testenv.Must(a, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Must(a, os.WriteFile(path, []byte(text), 0o600))
}

func (a account) begin() *Session {
	s, err := Begin(a.Context(), a.Env, BeginRequest{At: history.Location{Dir: a.work, Workspace: a.work}, Command: []string{"claude"}, Hooked: true})
	testenv.Must(a, err)
	a.Cleanup(s.Close)
	return s
}

// saved returns how a file begins in a snapshot, or the reason for its gap.
func (a account) saved(id snap.ID, path string) string {
	h, err := history.OpenReadOnly(a.Context(), a.Env)
	testenv.Must(a, err)
	defer h.Close()
	view, err := h.Reader.View(h.Snapshot(id))
	testenv.Must(a, err)
	cursor := view.Cursor()
	defer cursor.Close()
	node, err := cursor.Find(path)
	testenv.Must(a, err)
	if node.Gap != 0 {
		return node.Gap.String()
	} else if !node.Present() {
		return "absent"
	}
	content, err := node.Open()
	testenv.Must(a, err)
	defer content.Close()
	text, err := io.ReadAll(io.NewSectionReader(content, 0, min(node.Size, 3)))
	testenv.Must(a, err)
	return string(text)
}

func (a account) expect(id snap.ID, path, want string) {
	a.Helper()
	if got := a.saved(id, path); got != want {
		a.Errorf("%s is saved as %q, want %q", path, got, want)
	}
}

// settle waits until the files that have been written are older than any clock's tick.
func settle() { time.Sleep(50 * time.Millisecond) }

func TestAnAgentStartsAheadOfALargeHome(t *testing.T) {
	a := newAccount(t)
	ctx, home := t.Context(), a.Home
	for _, name := range []string{".bashrc", ".claude/settings.json", ".config/tool/rc", "docs/kept", "notes/edited", "trip/gone"} {
		a.write(home+"/"+name, "old")
	}
	defer func(usual int64) { largeHome = usual }(largeHome)
	largeHome = 3
	session := func() (*Session, snap.ID, func()) {
		settle()
		s := a.begin()
		recorder := s.Recorder()
		recorder.HookReported()
		testenv.Must(t, recorder.Save(ctx))
		return s, s.Start.Snapshot.ID, func() {
			_, err := recorder.End(ctx)
			testenv.Must(t, err)
			s.Close()
		}
	}
	s, _, end := session()
	if s.IsBehind() {
		t.Fatal("a home that was never captured was not waited for")
	}
	end()

	a.write(home+"/docs/kept", "new")
	s, start, end := session()
	if !s.IsBehind() {
		t.Fatal("a large home was waited for")
	}
	for _, name := range []string{".bashrc", ".claude/settings.json", ".claude/projects/log", "notes/edited"} {
		a.write(home+"/"+name, "now")
	}
	testenv.Must(t, os.RemoveAll(home+"/.config/tool"))
	testenv.Must(t, os.Remove(home+"/trip/gone"))
	testenv.Must(t, s.Fill(ctx))
	if s.IsBehind() || s.Pending() {
		t.Fatal("home is still to be read")
	}
	for name, want := range map[string]string{".bashrc": "old", ".claude/settings.json": "old", "docs/kept": "new", "notes/edited": "now"} {
		a.expect(start, home+"/"+name, want)
	}
	end()
	h, err := history.OpenReadOnly(ctx, a.Env)
	testenv.Must(t, err)
	c, err := h.CompareAll(ctx, history.Span{From: h.Snapshot(start)})
	testenv.Must(t, err)
	h.Close()
	var unchecked []string
	for _, gap := range allclear.Beyond(a.Env, c).Unchecked {
		unchecked = append(unchecked, gap.Path[len(home):])
	}
	if want := []string{"/.config/tool", "/notes/edited", "/trip"}; !slices.Equal(unchecked, want) {
		t.Errorf("%q count as unchecked, want %q", unchecked, want)
	}

	// A call that cannot wait changes a file: that is a gap, and not the start's state.
	a.write(home+"/docs/kept", "3rd")
	s, start, end = session()
	s.early.abort()
	a.write(home+"/docs/kept", "4th")
	testenv.Must(t, s.Fill(ctx))
	a.expect(start, home+"/docs/kept", snap.Changing.String())
	a.expect(start, home+"/notes/edited", "now")
	if s.SavedBeforeFirstCall().Snapshot.Roots[0].Totals().Pending == 0 {
		t.Error("home counts as saved before the first call")
	}
	end()

	// After a session in which the agent worked with no hook, wrap waits again.
	s = a.begin()
	recorder := s.Recorder()
	recorder.ExpectHook()
	testenv.Must(t, s.Fill(ctx))
	a.write(a.work+"/file", "new")
	_, err = recorder.End(ctx)
	testenv.Must(t, err)
	if a.begin().IsBehind() {
		t.Error("an agent whose hook did not work started ahead of home")
	}
}

func TestALargeFileIsReadAfterTheCall(t *testing.T) {
	a := newAccount(t)
	ctx, large, small := t.Context(), a.work+"/large", a.work+"/small"
	change := func(text string) {
		a.write(large, text)
		testenv.Must(t, os.Truncate(large, largeFile+1))
	}
	change("1st")
	s := a.begin()
	recorder := s.Recorder()
	// call returns the checkpoint after a call, with the reading held up while meanwhile runs.
	call := func(text string, wantBehind bool, meanwhile func()) snap.ID {
		t.Helper()
		testenv.Must(t, recorder.Begin(ctx, Label{Step: snap.Step{Tool: "Bash"}}, time.Now().Add(time.Hour)))
		change(text)
		a.write(small, text)
		s.filling.Lock()
		err := recorder.Pause(ctx, time.Now().Add(time.Hour))
		isBehind := s.IsBehind()
		meanwhile()
		s.filling.Unlock()
		testenv.Must(t, err)
		if isBehind != wantBehind {
			t.Errorf("after writing %s, IsBehind is %v", text, isBehind)
		}
		a.Repo.AwaitBacklog(ctx) // As a command does.
		a.expect(recorder.last.id, small, text)
		saved := recorder.last.id
		s.AwaitBacklog(ctx)
		return saved
	}
	a.expect(call("2nd", true, func() { a.write(small, "you") }), large, "2nd")
	a.expect(call("3rd", true, func() { change("you") }), large, snap.Changing.String())

	// A file that is moved is read at once, or it would seem deleted.
	testenv.Must(t, recorder.Begin(ctx, Label{Step: snap.Step{Tool: "Bash"}}, time.Now().Add(time.Hour)))
	testenv.Must(t, os.Rename(large, large+".moved"))
	large += ".moved"
	s.filling.Lock()
	testenv.Must(t, recorder.Pause(ctx, time.Now().Add(time.Hour)))
	a.expect(recorder.last.id, large, "you")
	s.filling.Unlock()

	writer, err := os.OpenFile(large, os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer writer.Close()
	a.expect(call("4th", false, func() {}), large, "4th")
}
