package crash

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// One fsync on ext4 commits every name on the filesystem, so a power cut there
// cannot show that a directory was not synced. These tests judge the calls
// themselves, by what POSIX promises.

// trace returns a command's calls, its report on stdout included.
func trace(w *world.World, args []string) (calls []call) {
	w.T.Helper()
	supervise(w, args, func(c call) syscall.Errno {
		calls = append(calls, c)
		return 0
	}).Exits(0)
	return calls
}

// essential reports whether a file in the store is one that cannot be done without.
func essential(w *world.World, path string) bool {
	kind := kindOf(path)
	return within(path, w.Store) && !isTemporary(path) && (isData(path) || isRecord(path) || kind == "format" || kind == "restores")
}

func isData(path string) bool   { return kindOf(path) == "packs" || kindOf(path) == "clones" }
func isRecord(path string) bool { return kindOf(path) == "catalog.a" || kindOf(path) == "catalog.b" }

// A model has what a power cut could still take: the contents of files, and names.
type model struct {
	w               *world.World
	contents, names map[string]bool
	// relied holds the essential paths that were written.
	relied map[string]bool
}

// firstBreach returns the first call that relies on what is not yet safe, or "".
func firstBreach(w *world.World, calls []call) string {
	m := model{w, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for i, c := range calls {
		if unsafe := m.needs(c); unsafe != "" {
			return fmt.Sprintf("call %d, %s, comes before %s is synced", i, c, unsafe)
		}
		m.apply(c)
	}
	return ""
}

// needs returns a path that should have been safe before c, and is not.
func (m *model) needs(c call) string {
	inStore := func(path string) bool { return m.relied[path] }
	switch {
	case c.effect == syncs || c.effect == syncsAll:
		return ""
	case c.effect == renames && essential(m.w, c.path) && m.contents[c.from]:
		return c.from
	case isRecord(c.path):
		return m.unsafe(func(path string) bool { return inStore(path) && !isRecord(path) })
	case c.effect == removes && isData(c.path), within(c.path, m.w.Work):
		return m.unsafe(inStore)
	case strings.HasPrefix(c.path, "pipe:"):
		return m.unsafe(func(path string) bool { return inStore(path) || within(path, m.w.Work) })
	}
	return ""
}

// unsafe returns a path that matters, if its content, its name or that of a
// directory above it could be lost.
func (m *model) unsafe(matters func(string) bool) string {
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(m.relied)), slices.Sorted(maps.Keys(m.names))) {
		if !matters(path) {
			continue
		}
		if m.contents[path] {
			return path
		}
		for name := path; name != "/"; name = filepath.Dir(name) {
			if m.names[name] {
				return "the directory that holds " + name
			}
		}
	}
	return ""
}

func (m *model) apply(c call) {
	switch c.effect {
	case syncsAll:
		clear(m.contents)
		clear(m.names)
		return
	case syncs:
		delete(m.contents, c.path)
		maps.DeleteFunc(m.names, func(path string, _ bool) bool { return filepath.Dir(path) == c.path })
		return
	case writes:
		m.contents[c.path] = true
	case renames, links:
		m.contents[c.path], m.names[c.path] = m.contents[c.from], true
	default:
		m.names[c.path] = true
	}
	if c.effect == removes && isData(c.path) {
		delete(m.relied, c.path) // If it comes back, it is only garbage.
	} else if essential(m.w, c.path) {
		m.relied[c.path] = true
	}
}

func TestSyncOrder(t *testing.T) {
	for name, prepare := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t)
			checkOrder(w, trace(w, prepare(w).args), "packs")
		})
	}
	t.Run("clones", func(t *testing.T) {
		t.Parallel()
		_, w := newXFS(t)
		checkOrder(w, trace(w, firstSnapshot(w).args), "clones")
	})
}

// checkOrder also requires a breach to be found once a kind of sync is left out.
func checkOrder(w *world.World, calls []call, dataDir string) {
	if breach := firstBreach(w, calls); breach != "" {
		w.T.Fatalf("%s:\n%s", breach, lines(calls))
	}
	for what, dropped := range map[string]func(string) bool{
		"a new file":  isTemporary,
		dataDir:       func(path string) bool { return filepath.Base(path) == dataDir },
		"the catalog": func(path string) bool { return isRecord(path) || filepath.Base(path) == "catalog.new" },
	} {
		without := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.effect == syncs && dropped(c.path) })
		if firstBreach(w, without) == "" {
			w.T.Errorf("it goes unnoticed if %s is not synced:\n%s", what, lines(calls))
		}
	}
}

// TestPowerCutIsReal has fsyncs report success without being made. The power cut
// must then cost the snapshot, or TestFaults would prove nothing.
func TestPowerCutIsReal(t *testing.T) {
	t.Parallel()
	d, w := newDisk(t, 100<<20)
	trial := laterSnapshot(w)
	d.save(t)
	for what, dropped := range map[string]func(string) bool{"pack": isTemporary, "record": isRecord} {
		for _, how := range []cut{beforeCommit, afterCommit} {
			d.rewind(t)
			result := supervise(w, trial.args, func(c call) syscall.Errno {
				if c.effect == syncs && dropped(c.path) {
					return skip
				}
				return 0
			}).Exits(0)
			testenv.Must(t, d.cutPower(how))
			d.reboot(t)
			if _, restored := extract(w, world.Decode[world.Snapshot](result).ID); restored.Code != 1 {
				t.Errorf("a %s that was never synced must be lost in power cut %d, but %s", what, how, restored)
			}
		}
	}
}

func lines(calls []call) string {
	var text strings.Builder
	for i, c := range calls {
		fmt.Fprintln(&text, i, c)
	}
	return text.String()
}
