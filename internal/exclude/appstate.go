package exclude

import (
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/footprint"
	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

// An Owner is an application that keeps state in home. State is captured, shown
// as one line, and restored only when it is named or gone.
type Owner struct {
	Name string
	// Whole says that the state is consistent only as a whole, so that single
	// missing files are not to be filled in.
	Whole bool
}

// applications are the programs, other than agents, whose state is known.
var applications = []footprint.Program{
	browser("Firefox", ".mozilla .config/mozilla snap/firefox/common/.mozilla .var/app/org.mozilla.firefox/.mozilla", "firefox"),
	browser("LibreWolf", ".", ".librewolf"),
	browser("Chrome", configDirs("com.google.Chrome"), "google-chrome google-chrome-*"),
	browser("Chromium", configDirs("org.chromium.Chromium")+" snap/chromium/common", "chromium"),
	browser("Brave", configDirs("com.brave.Browser"), "BraveSoftware"),
	browser("Edge", configDirs("com.microsoft.Edge"), "microsoft-edge microsoft-edge-*"),
	browser("Vivaldi", configDirs("com.vivaldi.Vivaldi"), "vivaldi"),
	browser("Opera", configDirs("com.opera.Opera"), "opera"),

	{Name: "Go telemetry", State: []footprint.State{{Dirs: ".config/go $XDG_CONFIG_HOME/go", Names: "telemetry"}}},
	{Name: "shell history", State: []footprint.State{
		{Dirs: ". $ZDOTDIR", Names: `.bash_history .zsh_history .zhistory .histfile .sh_history .ash_history .python_history
			.node_repl_history .psql_history .mysql_history .sqlite_history .lesshst .viminfo`},
		{Dirs: ".local/share/fish $XDG_DATA_HOME/fish", Names: "fish_history"},
		{Dirs: ".local/share/atuin $XDG_DATA_HOME/atuin", Names: "*.db *.db-*"},
	}},
}

func browser(name, dirs, profiles string) footprint.Program {
	return footprint.Program{Name: name, Whole: true, State: []footprint.State{{Dirs: dirs, Names: profiles}}}
}

// configDirs returns the configuration directories of a program, installed as
// usual or as the given Flatpak.
func configDirs(flatpak string) string {
	return ".config $XDG_CONFIG_HOME .var/app/" + flatpak + "/config"
}

// AppState tells which paths are an application's own state.
type AppState struct {
	// byDir holds the claims in each absolute directory, and in footprint.AnyGitDir.
	byDir map[string][]claim
	// longest is the length of the longest key in byDir.
	longest int
}

// A claim says that some names in a directory are an owner's state.
type claim struct {
	owner                      Owner
	names, except, exceptBelow glob.List
}

// NewAppState locates the state of the given agents and of other applications.
// The usual places count even where a variable names another, since other
// processes may not have it set.
func NewAppState(home string, getenv func(string) string, agents []footprint.Program) *AppState {
	s := &AppState{byDir: map[string][]claim{}}
	for _, program := range slices.Concat(agents, applications) {
		for _, state := range program.State {
			c := claim{Owner{program.Name, program.Whole}, glob.NewList(state.Names), glob.NewList(state.Except), glob.NewList(state.ExceptBelow)}
			for written := range strings.FieldsSeq(state.Dirs) {
				if dir, ok := locate(written, home, getenv); ok {
					s.byDir[dir] = append(s.byDir[dir], c)
					s.longest = max(s.longest, len(dir))
				}
			}
		}
	}
	return s
}

// locate makes a key for byDir of one of footprint.State's Dirs. It fails if
// that begins with a variable that is not set to an absolute path.
func locate(dir, home string, getenv func(string) string) (key string, ok bool) {
	if dir == footprint.AnyGitDir {
		return dir, true
	}
	base := home
	if strings.HasPrefix(dir, "$") {
		variable, below, _ := strings.Cut(dir[1:], "/")
		base, dir = getenv(variable), below
		if strings.HasPrefix(base, "~/") {
			base = home + base[1:]
		}
	}
	return path.Join(base, dir), path.IsAbs(base)
}

// Owner returns the application whose state a clean absolute path is, or lies in.
func (s *AppState) Owner(p string) (owner Owner, ok bool) {
	c, claimed, excepted := s.find(p)
	if !claimed || excepted {
		return Owner{}, false
	}
	return c.owner, true
}

// LiesBelow reports whether an application may keep state at some depth below a directory.
func (s *AppState) LiesBelow(dir string) bool {
	for claimed := range s.byDir {
		if snap.Within(claimed, dir) {
			return true
		}
	}
	return false
}

// IsExcepted reports whether a path lies amid an application's state and is the
// user's own, as an agent's memory is.
func (s *AppState) IsExcepted(p string) bool {
	_, _, excepted := s.find(p)
	return excepted
}

// find returns the innermost claim on a path, or on a directory above it.
func (s *AppState) find(whole string) (c claim, claimed, excepted bool) {
	for p := whole; ; {
		slash := strings.LastIndexByte(p, '/')
		if slash < 0 {
			return claim{}, false, false
		}
		dir, name := p[:slash], p[slash+1:]
		c, claimed = s.claimOn(dir, name)
		if !claimed && strings.HasSuffix(dir, "/.git") {
			c, claimed = s.claimOn(footprint.AnyGitDir, name)
		}
		if claimed {
			return c, true, slices.ContainsFunc(snap.Steps(p, whole), c.exceptBelow.Matches)
		}
		p = dir
	}
}

func (s *AppState) claimOn(dir, name string) (claim, bool) {
	// Hashing each ancestor of a very deep path would take quadratic time.
	if len(dir) > s.longest {
		return claim{}, false
	}
	for _, c := range s.byDir[dir] {
		if c.names.Matches(name) && !c.except.Matches(name) {
			return c, true
		}
	}
	return claim{}, false
}

// scratch are the names, in any application's state, of what it deletes in ordinary use.
var scratch = glob.NewList(`tmp .tmp cache *-cache *_cache.json backups shell-snapshots shell_snapshots session-env debug log logs
	statsig telemetry ide todos tasks locks versions packages store .system .cc-writes child-logs rm-guard .last-cleanup .claude.json.* *.lock *.tmp *-wal *-shm *-journal`)

// IsLoss reports whether a change to an application's state takes away what its user
// may want, such as a transcript: the file is gone, or cut to a tenth. State that is
// consistent only as a whole loses files all day.
func (s *AppState) IsLoss(change snap.Change) bool {
	owner, isState := s.Owner(change.Path)
	if !isState || owner.Whole || !isCutDown(change) {
		return false
	}
	// Gemini CLI keeps its transcripts below a directory named tmp.
	for p := change.Path; isState && path.Base(p) != "chats"; _, isState = s.Owner(p) {
		if scratch.Matches(path.Base(p)) {
			return false
		}
		p = path.Dir(p)
	}
	return true
}

// isCutDown reports whether a change deletes a file that had content, or leaves at most a tenth of it.
func isCutDown(change snap.Change) bool {
	return change.Before.Kind == snap.File && change.Before.Size > 0 && change.After.Size <= change.Before.Size/10
}
