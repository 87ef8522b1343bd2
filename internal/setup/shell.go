package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/snapguard/snapguard/internal/agents"
	"github.com/snapguard/snapguard/internal/textfmt"
)

// A shell is one that setup can give aliases and completions.
type shell struct {
	name string
	// dir returns the directory that its files are relative to.
	dir   func(context.Context, Options) string
	files []startupFile
}

// A startupFile is one that a shell reads, and gets a block of lines. In those, PROGRAM
// stands for snapguard and WRAP for the command that wraps. EACH_AGENT stands for one
// line of alias for each agent, with its NAME, and with WRAPPED for the quoted whole.
type startupFile struct{ name, lines, alias string }

// An alias of the user's that only starts the agent gets wrap put in front of it. Any other
// alias, and any function, stays as it is: the hook gives that agent its sessions.
const bourneLines = `if [ -x PROGRAM ]; then
  _snapguard_is_free() {
    typeset -f "$1" >/dev/null && return 1
    local own="OWN"
    case "${own%% *}" in
      '') return 0 ;;
      *=*) ;;
      "$1" | */"$1") alias "$1"=WRAPPED"$own" ;;
    esac
    return 1
  }
EACH_AGENT  unset -f _snapguard_is_free
`

const bourneAlias = "  _snapguard_is_free NAME && alias NAME=WRAPPED\n"

var shells = []shell{
	{"bash", func(_ context.Context, o Options) string { return o.Env.Home }, []startupFile{{
		name: ".bashrc", alias: bourneAlias,
		lines: strings.Replace(bourneLines, "OWN", "${BASH_ALIASES[$1]-}", 1) + `  eval "$(PROGRAM completion bash)"
  # This serves where the bash-completion package is missing.
  __snapguard_init_completion() { COMPREPLY=() words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${COMP_WORDS[COMP_CWORD]}; }
fi
`,
	}}},
	{"zsh", zshDir, []startupFile{{
		name: ".zshrc", alias: bourneAlias,
		lines: strings.Replace(bourneLines, "OWN", "${aliases[$1]-}", 1) + `  typeset -f compdef >/dev/null || { autoload -Uz compinit && compinit -i; }
  eval "$(PROGRAM completion zsh)"
fi
`,
	}}},
	// fish reads config.fish after conf.d, so an alias that the user has there prevails.
	{"fish", func(_ context.Context, o Options) string { return filepath.Join(o.ConfigHome, "fish") }, []startupFile{{
		name:  "conf.d/snapguard.fish",
		alias: "    functions -q NAME; or function NAME; WRAP NAME $argv; end\n",
		lines: "if test -x PROGRAM\nEACH_AGENTend\n",
	}, {
		name:  "completions/snapguard.fish",
		lines: "if test -x PROGRAM\n    PROGRAM completion fish | source\nend\n",
	}}},
}

// zshDir asks zsh, since .zshenv may set ZDOTDIR and not export it.
func zshDir(ctx context.Context, o Options) string {
	dir := os.Getenv("ZDOTDIR")
	if text, _ := os.ReadFile(filepath.Join(o.Env.Home, ".zshenv")); dir == "" && strings.Contains(string(text), "ZDOTDIR") {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		zsh := exec.CommandContext(ctx, "zsh", "-c", `printf '\0%s\0' "$ZDOTDIR"`)
		zsh.WaitDelay = time.Second
		out, _ := zsh.Output() // Without zsh, nothing reads its files.
		if fields := strings.Split(string(out), "\x00"); len(fields) > 2 {
			dir = fields[1]
		}
	}
	if !filepath.IsAbs(dir) {
		return o.Env.Home
	}
	return filepath.Clean(dir)
}

// usersShell returns the name of the login shell or, where $SHELL is not set, of the caller.
func usersShell() string {
	parent, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	name, _, _ := strings.Cut(filepath.Base(cmp.Or(os.Getenv("SHELL"), parent, "sh")), "-") // As in zsh-5.9.
	return name
}

func (p *Plan) programWord() string { return textfmt.ShellPath(p.Program, p.Env.Home) }

func (p *Plan) wrapCommand() string {
	return p.programWord() + " " + textfmt.Command(append([]string{"wrap"}, p.Flags...))
}

// lines returns what goes between the marks in a file.
func (p *Plan) lines(file startupFile, aliases []string) string {
	wrap := p.wrapCommand()
	var each strings.Builder
	for _, name := range aliases {
		each.WriteString(strings.NewReplacer("NAME", name, "WRAPPED", textfmt.Shell(wrap+" "+name), "WRAP", wrap).Replace(file.alias))
	}
	return strings.NewReplacer("PROGRAM", p.programWord(), "WRAPPED", textfmt.Shell(wrap+" "), "EACH_AGENT", each.String()).Replace(file.lines)
}

func (p *Plan) planShell(ctx context.Context, aliases []string) *Part {
	part := &Part{Kind: Shell, Name: usersShell(), State: Skipped, Aliases: aliases}
	for _, sh := range shells {
		if sh.name == part.Name {
			p.planBlocks(part, key{Shell, sh.name, sh.dir(ctx, p.Options)}, sh)
		}
	}
	if part.Name == "bash" {
		part.DeafProfile = deafProfile(p.Env.Home)
	}
	return part
}

// deafProfile returns the file that bash reads at a login, if it does not lead to .bashrc.
func deafProfile(home string) string {
	for _, name := range []string{".bash_profile", ".bash_login", ".profile"} {
		path := filepath.Join(home, name)
		text, err := os.ReadFile(path)
		switch {
		case err != nil:
		case strings.Contains(string(text), "bashrc"):
			return ""
		case name != ".profile" && strings.Contains(string(text), "/.profile"):
		default:
			return path
		}
	}
	return ""
}

func (p *Plan) planBlocks(part *Part, k key, sh shell) {
	// The shells do not agree on how to quote these.
	for _, word := range append([]string{p.Program}, p.Flags...) {
		if strings.HasPrefix(textfmt.Shell(word), "$'") || strings.Contains(word, `\`) {
			part.fail(fmt.Errorf("an alias cannot hold the path %s; use one of printable characters, with no backslash", textfmt.Quote(word)))
			return
		}
	}
	lines := map[string]string{}
	for _, file := range sh.files {
		lines[filepath.Join(k.Dir, file.name)] = p.lines(file, part.Aliases)
	}
	edits, err := p.blockEdits(k, sh, lines)
	if err != nil {
		part.fail(err)
		return
	}
	part.plan(edits)
	part.apply = func(context.Context) error {
		for _, edit := range edits {
			p.ledger.claim(k).Written[edit.Path] = lines[edit.Path]
		}
		return p.ledger.edit(k, edits, func() ([]*agents.Edit, error) { return p.blockEdits(k, sh, nil) })
	}
}

// blockEdits gives each of a shell's files the block with its lines, or else none.
func (p *Plan) blockEdits(k key, sh shell, lines map[string]string) (edits []*agents.Edit, err error) {
	for _, file := range sh.files {
		path := filepath.Join(k.Dir, file.name)
		edit, err := agents.PlanFile(path, func(old []byte) ([]byte, error) {
			return withBlock(old, lines[path], p.ledger.written(k, path))
		})
		if err != nil {
			return nil, err
		}
		if edit != nil {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// planUnshell also takes out a block that is not in the ledger, as in dotfiles that came
// from another machine, since its marks say whose it is.
func (p *Plan) planUnshell(k key, sh shell) *Part {
	part := &Part{Kind: Shell, Name: sh.name, State: Unchanged}
	e := p.ledger.find(k)
	if e == nil {
		if !sh.mayHaveBlock(k.Dir) {
			return part
		}
		e = &entry{key: k}
	}
	part.planTakeBack(e, func() ([]*agents.Edit, error) { return p.blockEdits(k, sh, nil) })
	return part
}

func (sh shell) mayHaveBlock(dir string) bool {
	for _, file := range sh.files {
		text, _ := os.ReadFile(filepath.Join(dir, file.name)) // The shell cannot read it either.
		if strings.Contains(string(text), beginMark) {
			return true
		}
	}
	return false
}
