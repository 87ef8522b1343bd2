package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoAttach means that an agent gives steps only with a permanent hook.
var ErrNoAttach = errors.New("takes no hook for just one run")

// A launch is a command that is about to be started.
type launch struct {
	argv, env []string
	// first is the index in argv of the agent's first argument.
	first int
	// dir is where the hook's files go.
	dir string
}

// Attach returns the command line and environment that start the agent with
// the hook, for that run alone and beside any hooks that it has. What files
// this takes are kept below dir. On an error, argv and env come back as given.
func (a *Agent) Attach(h Hook, dir string, argv, env []string) (newArgv, newEnv []string, err error) {
	if a.attach == nil {
		return argv, env, fmt.Errorf("%s %w", a.Title, ErrNoAttach)
	}
	if err := h.check(); err != nil {
		return argv, env, err
	}
	_, first := recognize(argv)
	run := launch{slices.Clone(argv), slices.Clone(env), cmp.Or(first, 1), filepath.Join(dir, a.Name)}
	if err := a.attach(a, h, &run); err != nil {
		return argv, env, err
	}
	return run.argv, run.env, nil
}

func (l *launch) getenv(name string) string {
	for _, pair := range slices.Backward(l.env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (l *launch) setenv(name, value string) {
	l.env = slices.DeleteFunc(l.env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	l.env = append(l.env, name+"="+value)
}

// writePlugin writes a plugin in Claude Code's layout.
func (l *launch) writePlugin(a *Agent, h Hook) error {
	return l.write(file{".claude-plugin/plugin.json", manifest}, file{"hooks/hooks.json", a.hooksFile(h)}, file{skillFile, skill})
}

func (l *launch) write(files ...file) error {
	for _, f := range files {
		edit, err := planFile(filepath.Join(l.dir, f.name), func([]byte) ([]byte, error) { return []byte(f.text), nil })
		if err != nil {
			return err
		}
		if edit != nil {
			if err := edit.write(); err != nil {
				return err
			}
		}
	}
	return nil
}
