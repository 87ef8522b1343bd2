// Package footprint is the vocabulary for saying which files belong to a
// program. Package agents fills it in, and packages exclude and risks are handed
// the values, so that neither of them knows any agent. It imports nothing.
package footprint

// A Program is the files of one application. Each string in it is a list with
// white space between the items.
type Program struct {
	// Name is what people call it.
	Name string

	// State is what it rewrites in ordinary use, such as logs and sessions.
	// Settings and credentials are not state.
	State []State
	// Whole says that the state is consistent only as a whole, so that single
	// missing files are not to be filled in.
	Whole bool

	// The next three are paths as in the table in risks/rules.go: each matches at
	// any depth unless it begins with ~/ or a variable, its last name may hold one *,
	// and a final / takes in everything below.

	// Steering decides what an agent does in its next run: settings, hooks, plugins.
	Steering string
	// Tokens are the files whose content stays out of patches.
	Tokens string
	// MCPServers are JSON files of state that also list, under "mcpServers",
	// programs to start. Only a change to those lists is flagged.
	MCPServers string
	// UsualDirs says where in home each variable in those paths points when it
	// is not set. The XDG variables need no entry.
	UsualDirs map[string]string

	// HooksOff is a regular expression for the settings that turn its hooks off.
	HooksOff string
}

// State is each of Names, with all below it, in each of Dirs.
type State struct {
	// Dirs are relative to home, or begin with a variable, or are AnyGitDir.
	Dirs string
	// Names are globs, and so are Except, which are not state after all.
	Names, Except string
	// ExceptBelow are globs for the directories, at any depth below Names, that are not state either.
	ExceptBelow string
}

const (
	// AnyGitDir stands for every directory that is named .git.
	AnyGitDir = "**/.git"
	// DataAndStateDirs are where the XDG convention puts a program's own directory.
	DataAndStateDirs = ".local/share .local/state $XDG_DATA_HOME $XDG_STATE_HOME"
)
