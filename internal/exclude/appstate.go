package exclude

import (
	"path"
	"strings"
)

// An Owner is an application that keeps state in home. State is captured, shown
// as one line, and restored only when it is named or gone.
type Owner struct {
	Name string
	// Whole says that the state is consistent only as a whole, so that single
	// missing files are not to be filled in.
	Whole bool
}

// applications lists, for each owner, the names that are its state in each of
// some directories. Settings and credentials are not state. A directory is
// relative to home, or begins with a variable that moves it.
var applications = []struct {
	owner Owner
	dirs  []string
	names []glob
}{
	{Owner{Name: "Claude Code"}, []string{".claude", "$CLAUDE_CONFIG_DIR"}, []glob{
		"projects", "file-history", "history.jsonl", "debug", "plans", "tasks", "todos", "sessions", "session-env",
		"shell-snapshots", "backups", "cache", "paste-cache", "stats-cache.json", "statsig", "telemetry", "ide",
	}},
	{Owner{Name: "Claude Code"}, []string{".", "$CLAUDE_CONFIG_DIR"}, []glob{".claude.json", ".claude.json.*"}},
	{Owner{Name: "Claude Code"}, []string{".claude/plugins", "$CLAUDE_CONFIG_DIR/plugins"}, []glob{"store"}},
	{Owner{Name: "Claude Code"}, dataAndState, []glob{"claude"}},
	{Owner{Name: "Codex"}, []string{".codex", "$CODEX_HOME"}, []glob{
		"*.sqlite", "*.sqlite-*", "sqlite", "sessions", "archived_sessions", "session_index.jsonl", "history.jsonl",
		"log", "logs", "shell_snapshots", "packages", "tmp", ".tmp", "cache", "models_cache.json", "version.json",
		"installation_id",
	}},
	{Owner{Name: "Codex"}, []string{".codex/skills", "$CODEX_HOME/skills"}, []glob{".system"}},
	{Owner{Name: "Gemini CLI"}, []string{".gemini", "$GEMINI_CLI_HOME/.gemini"}, []glob{
		"tmp", "history", "projects.json", "state.json", "installation_id",
	}},
	{Owner{Name: "opencode"}, dataAndState, []glob{"opencode"}},

	{Owner{"Firefox", true}, []string{
		".mozilla", ".config/mozilla", "snap/firefox/common/.mozilla", ".var/app/org.mozilla.firefox/.mozilla",
	}, []glob{"firefox"}},
	{Owner{"LibreWolf", true}, []string{"."}, []glob{".librewolf"}},
	{Owner{"Chrome", true}, configIn("com.google.Chrome"), []glob{"google-chrome", "google-chrome-*"}},
	{Owner{"Chromium", true}, append(configIn("org.chromium.Chromium"), "snap/chromium/common"), []glob{"chromium"}},
	{Owner{"Brave", true}, configIn("com.brave.Browser"), []glob{"BraveSoftware"}},
	{Owner{"Edge", true}, configIn("com.microsoft.Edge"), []glob{"microsoft-edge", "microsoft-edge-*"}},
	{Owner{"Vivaldi", true}, configIn("com.vivaldi.Vivaldi"), []glob{"vivaldi"}},
	{Owner{"Opera", true}, configIn("com.opera.Opera"), []glob{"opera"}},

	{Owner{Name: "shell history"}, []string{".", "$ZDOTDIR"}, []glob{
		".bash_history", ".zsh_history", ".zhistory", ".histfile", ".sh_history", ".ash_history", ".python_history",
		".node_repl_history", ".psql_history", ".mysql_history", ".sqlite_history", ".lesshst", ".viminfo",
	}},
	{Owner{Name: "shell history"}, []string{".local/share/fish", "$XDG_DATA_HOME/fish"}, []glob{"fish_history"}},
	{Owner{Name: "shell history"}, []string{".local/share/atuin", "$XDG_DATA_HOME/atuin"}, []glob{"*.db", "*.db-*"}},
}

var dataAndState = []string{".local/share", ".local/state", "$XDG_DATA_HOME", "$XDG_STATE_HOME"}

// configIn returns the configuration directories of a program, installed as
// usual or as the given Flatpak.
func configIn(flatpak string) []string {
	return []string{".config", "$XDG_CONFIG_HOME", ".var/app/" + flatpak + "/config"}
}

// AppState tells which paths are an application's own state.
type AppState struct {
	// rows holds positions in applications, by absolute directory.
	rows    map[string][]int
	longest int
}

// NewAppState locates the applications' state. The usual places count even where
// a variable names another, since other processes may not have it set.
func NewAppState(home string, getenv func(string) string) *AppState {
	s := &AppState{rows: map[string][]int{}}
	for i, application := range applications {
		for _, dir := range application.dirs {
			base := home
			if moved, ok := strings.CutPrefix(dir, "$"); ok {
				base, dir, _ = strings.Cut(moved, "/")
				if base = getenv(base); strings.HasPrefix(base, "~/") {
					base = home + base[1:]
				}
			}
			if path.IsAbs(base) {
				dir = path.Join(base, dir)
				s.rows[dir], s.longest = append(s.rows[dir], i), max(s.longest, len(dir))
			}
		}
	}
	return s
}

// Owner returns the application whose state a clean absolute path is, or lies in.
func (s *AppState) Owner(p string) (owner Owner, ok bool) {
	for slash := strings.LastIndexByte(p, '/'); slash >= 0; slash = strings.LastIndexByte(p, '/') {
		name := p[slash+1:]
		p = p[:slash]
		// Hashing each ancestor of a very deep path would take quadratic time.
		var rows []int
		if len(p) <= s.longest {
			rows = s.rows[p]
		}
		for _, i := range rows {
			for _, g := range applications[i].names {
				if g.matches(name) {
					return applications[i].owner, true
				}
			}
		}
		if name == "opencode" && strings.HasSuffix(p, "/.git") {
			return Owner{Name: "opencode"}, true
		}
	}
	return Owner{}, false
}
