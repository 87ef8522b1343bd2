package writes

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// readers are the commands that write no path that they are given.
const readers = `: . [ [[ ack ag alias b2sum base64 basename bat cat cksum cloc cmp column comm cut date df diff dig dirname du
	echo egrep exit expr false fd fgrep file fold free getfacl grep head hexdump hostname id jq kill less ls lsof man md5sum more
	nl nm objdump od paste pgrep ping pkill printenv printf ps pwd readelf readlink realpath return rev rg seq set sha1sum
	sha256sum sha512sum shellcheck shift shopt sleep source ssh stat strings tac tail test tr trap tree true type ulimit
	umask uname wait wc whereis which whoami xxd zcat zgrep`

// A usage says which of a command's arguments it writes. Lists have spaces between their words.
type usage struct {
	// valued are the options that take a value, and outputs those that take a path to write.
	valued, outputs string
	// skip is how many of the first operands are no paths to write, unless one of
	// the options in instead stands in for them.
	skip    int
	instead string
	// needs, if set, are the options without one of which it writes no operand.
	needs string
	// outputsOnly says that it never writes an operand.
	outputsOnly bool
	// trees says that it changes all that is in a directory that it is given. Most
	// programs only read there, or write a few files of their own choice.
	trees bool
	// recursive, if set, are the options with which it goes through a directory, even
	// one that it is given by a symlink.
	recursive string
}

var (
	changesOwner  = usage{skip: 1, instead: "--reference -r -w -x", trees: true, recursive: "-R --recursive"}
	hasSubcommand = usage{skip: 1, outputs: "-o"}
)

// usages holds the commands that do not simply write each file that is an operand.
var usages = map[string]usage{
	"awk":      {valued: "-F -v -f -i", skip: 1, instead: "-f", needs: "-i"},
	"cargo":    hasSubcommand,
	"chgrp":    changesOwner,
	"chmod":    changesOwner,
	"chown":    changesOwner,
	"curl":     {outputs: "-o --output", outputsOnly: true},
	"docker":   {outputsOnly: true},
	"gh":       {outputsOnly: true},
	"go":       hasSubcommand,
	"gofmt":    {valued: "-r", needs: "-w", trees: true},
	"make":     {valued: "-f", outputs: "-C", outputsOnly: true},
	"mkdir":    {valued: "-m --mode"},
	"node":     {valued: "-e -p -r --eval", skip: 1, instead: "-e -p --eval"},
	"npm":      hasSubcommand,
	"npx":      hasSubcommand,
	"patch":    {valued: "-i -p", outputs: "-o -d"},
	"perl":     {valued: "-e -E -I -M", skip: 1, instead: "-e -E", needs: "-i"},
	"pnpm":     hasSubcommand,
	"python":   {valued: "-c -m", skip: 1, instead: "-c -m"},
	"python3":  {valued: "-c -m", skip: 1, instead: "-c -m"},
	"rimraf":   {trees: true},
	"rm":       {trees: true},
	"rmdir":    {trees: true},
	"sed":      {valued: "-e -f --expression --file", skip: 1, instead: "-e -f --expression --file", needs: "-i --in-place"},
	"shred":    {valued: "-n -s --iterations --size"},
	"sort":     {outputs: "-o --output", outputsOnly: true},
	"touch":    {valued: "-d -r -t --date --reference"},
	"trash":    {trees: true},
	"truncate": {valued: "-r -s --reference --size"},
	"uniq":     {valued: "-f -s -w", skip: 1},
	"unzip":    {outputs: "-d", outputsOnly: true},
	"wget":     {outputs: "-O -P --output-document --directory-prefix", outputsOnly: true},
	"yarn":     hasSubcommand,
}

// A wrapper is a command that runs the command in its operands.
type wrapper struct {
	// valued are its options that take a value, and chdir those that take a directory to run in.
	valued, chdir string
	// skip is how many operands come before the command.
	skip int
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"busybox": {},
	"command": {valued: "-v -V"},
	"doas":    {valued: "-u"},
	"env":     {valued: "-u --unset", chdir: "-C --chdir"},
	"exec":    {valued: "-a"},
	"flock":   {valued: "-w -E --timeout", skip: 1},
	"ionice":  {valued: "-c -n"},
	"nice":    {valued: "-n"},
	"nohup":   {},
	"setsid":  {},
	"stdbuf":  {valued: "-i -o -e"},
	"sudo":    {valued: "-u -g -p -C --user --group", chdir: "-D --chdir"},
	"time":    {valued: "-f -o"},
	"timeout": {valued: "-k -s --kill-after --signal", skip: 1},
}

// run names what one command may write.
func (sh *shell) run(argv []word) {
	for _, arg := range argv {
		sh.work += itemWork + len(arg)
	}
	if len(argv) == 0 || !argv[0].isKnown() || sh.depth >= maxDepth || sh.isOver() {
		return
	}
	sh.depth++
	defer func() { sh.depth-- }()

	program, args := path.Base(argv[0].text()), argv[1:]
	if body := sh.functions[program]; body != nil {
		sh.callFunction(program, body, args)
		return
	}
	sh.judge(program, args)
	switch program {
	case ".", "source":
		sh.sourced = true
	case "cd", "pushd", "popd":
		sh.move(program, parse(args, "").operands)
	case "read", "unset":
		for _, name := range args {
			sh.variables[string(name)] = unknown
		}
	case "eval":
		sh.eval(args)
	case "bash", "dash", "ksh", "sh", "zsh":
		sh.subshell().runShell(args)
	case "xargs":
		sh.xargs(args)
	case "find":
		sh.find(args)
	case "cp", "install", "ln", "mv", "rsync", "scp":
		sh.transfer(program, args)
	case "dd":
		sh.dd(args)
	case "tar":
		sh.tar(args)
	case "git":
		sh.subshell().git(args)
	case "apply_patch":
		sh.applyPatch(args)
	default:
		if w, wraps := wrappers[program]; wraps {
			sh.subshell().runWrapped(w, args)
		} else if isListed(program, listers) {
			sh.print(parse(args, "").operands, "")
		} else if !isListed(program, readers) {
			sh.runPlain(program, args)
		}
	}
}

// callFunction follows the body of a function, which may itself run a program of its name.
func (sh *shell) callFunction(name string, body *syntax.Stmt, args []word) {
	delete(sh.functions, name)
	sh.readFrom(func(sub *shell) { sub.print(args, "") }) // They are what "$@" stands for.
	sub := sh.subshell()
	sub.setParameters(args)
	sub.statement(body)
	sh.functions[name] = body
}

func (sh *shell) setParameters(parameters []word) {
	for i, name := range strings.Split("123456789", "") {
		delete(sh.variables, name)
		if i < len(parameters) {
			sh.variables[name] = parameters[i]
		}
	}
}

func (sh *shell) runPlain(program string, args []word) {
	u := usages[program]
	outputs := u.outputs + " --output"
	line := parse(args, u.valued+" "+outputs)
	sh.nameFile(slices.DeleteFunc(line.values(outputs), isNoPath)...)
	if u.outputsOnly || u.needs != "" && !line.has(u.needs) {
		return
	}
	operands := line.operands
	if !line.has(u.instead) {
		operands = line.operandsFrom(u.skip)
	}
	recurses := line.has(u.recursive)
	target := Target{Name: Name{UnlessDir: !u.trees}, Sure: recurses || isListed(program, destroyers), Follow: u.recursive != ""}
	for _, operand := range operands {
		if !isNoPath(operand) {
			sh.note(operand, target)
		}
	}
}

// isNoPath reports whether an operand stands for a standard stream, or is a URL.
func isNoPath(operand word) bool { return operand == "-" || strings.Contains(string(operand), "://") }

func (sh *shell) runWrapped(w wrapper, args []word) {
	line := parseLeading(args, w.valued+" "+w.chdir)
	for _, dir := range line.values(w.chdir) {
		sh.changeDir(dir)
	}
	command := line.operandsFrom(w.skip)
	for len(command) > 0 && strings.Contains(string(command[0]), "=") {
		name, value, _ := strings.Cut(string(command[0]), "=")
		sh.variables[name] = word(value)
		command = command[1:]
	}
	sh.run(command)
}

// move follows cd, pushd and popd.
func (sh *shell) move(program string, operands []word) {
	if program == "pushd" {
		sh.pushed = append(sh.pushed, sh.dir)
	}
	switch {
	case program == "popd" && len(sh.pushed) > 0:
		last := len(sh.pushed) - 1
		sh.changeDir(word(sh.pushed[last]))
		sh.pushed = sh.pushed[:last]
	case program == "cd" && len(operands) == 0:
		sh.changeDir(sh.variable("HOME"))
	case program == "popd" || len(operands) != 1:
		sh.changeDir(unknown)
	case operands[0] == "-":
		sh.changeDir(word(sh.previous))
	default:
		sh.changeDir(operands[0])
	}
}

var unknownAsVariables = strings.NewReplacer(unset, "${__unset}", unknown, "${-}")

// eval follows the script that some words make up. A part that is not known
// becomes a variable that is not set.
func (sh *shell) eval(words []word) {
	var texts []string
	for _, w := range words {
		texts = append(texts, unknownAsVariables.Replace(w.text()))
	}
	sh.script(strings.Join(texts, " "))
}

// runShell follows a script that is given with -c or as a here-document. One in a
// file is like any other program.
func (sh *shell) runShell(args []word) {
	line := parseLeading(args, "-o -O")
	switch {
	case len(line.operands) == 0:
		sh.eval([]word{sh.input})
	case line.has("-c"):
		sh.setParameters(line.operandsFrom(2))
		sh.eval(line.operands[:1])
	default:
		sh.runPlain("", line.operandsFrom(1))
	}
}

func (sh *shell) applyPatch(args []word) {
	for _, patch := range append([]word{sh.input}, args...) {
		for _, file := range PatchedFiles(patch.text()) {
			sh.nameFile(literal(file))
		}
	}
}
