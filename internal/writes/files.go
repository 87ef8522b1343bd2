package writes

// These commands each have their own way to say which files they are to write.

import (
	"path"
	"slices"
	"strings"
)

// transferOptions are the options that take a value, of the commands that take
// sources and a destination.
var transferOptions = map[string]string{
	"cp":      "-S -t --target-directory",
	"install": "-S -t --target-directory -g -m -o",
	"ln":      "-S -t --target-directory",
	"mv":      "-S -t --target-directory",
	"rsync":   "-e -f --exclude --exclude-from --filter --include",
	"scp":     "-F -P -i -o",
}

// transfer names the destination of a copy, a link or a move, and what a move takes away.
func (sh *shell) transfer(program string, args []word) {
	line := parse(args, transferOptions[program])
	sources := line.operands
	var destination word
	targets := slices.DeleteFunc(line.values("-t --target-directory"), func(w word) bool { return w == "" })
	switch {
	case program == "install" && line.has("-d"):
		sh.nameFile(sources...)
		return
	case len(targets) > 0:
		destination = targets[0]
	case len(sources) > 1:
		sources, destination = sources[:len(sources)-1], sources[len(sources)-1]
	case program == "ln":
		destination = "."
	}
	if program == "mv" || line.has("--remove-source-files") {
		sh.name(sources...)
	}
	isRemote := (program == "rsync" || program == "scp") && strings.Contains(string(destination), ":")
	if destination == "" || isRemote {
		return
	}
	if line.has("-T --no-target-directory") {
		sh.name(destination)
		return
	}
	if len(sources) == 1 && len(targets) == 0 {
		sh.nameFile(destination)
	}
	for _, source := range sources {
		name := word(path.Base(string(source)))
		if name == ".." || program == "rsync" && strings.HasSuffix(string(source), "/") {
			name = "." // It is the contents that are copied.
		}
		sh.name(destination + "/" + name)
	}
}

// xargs runs a command with arguments that are not known.
func (sh *shell) xargs(args []word) {
	line := parseLeading(args, "-E -I -L -P -a -d -n -s")
	if len(line.operands) == 0 {
		return
	}
	if placeholders := line.values("-I"); len(placeholders) > 0 && placeholders[0] != "" {
		sh.subshell().run(replaced(line.operands, placeholders[0], unknown))
	} else {
		sh.subshell().run(append(slices.Clone(line.operands), unknown))
	}
}

// find stands each of its starting points in for the files that it finds there.
func (sh *shell) find(args []word) {
	follows := false
	for len(args) > 0 && isListed(string(args[0]), "-H -L -P") {
		follows = args[0] != "-P"
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg word) bool { return strings.HasPrefix(string(arg), "-") || arg == "(" || arg == "!" })
	if end < 0 {
		end = len(args)
	}
	starts, expression := args[:end], args[end:]
	if len(starts) == 0 {
		starts = []word{"."}
	}
	filter, earlier := findFilter(expression), len(sh.targets)
	sh.print(starts, filter)
	defer func() { sh.narrow(sh.targets[earlier:], starts, filter, follows) }()
	if slices.Contains(expression, "-delete") {
		sh.name(starts...)
	}
	for _, command := range findCommands(expression) {
		for _, start := range starts {
			if sh.isOver() {
				return
			}
			sh.subshell().run(replaced(command, "{}", start))
			if slices.Contains(sh.names, Name{Pattern: sh.absolute(start), UnlessDir: true}) {
				// A command that writes only files is given each of them.
				sure := slices.ContainsFunc(sh.targets[earlier:], func(t Target) bool { return t.Sure })
				sh.note(start, Target{Sure: sure})
			}
		}
	}
}

// narrow has the targets that are starting points of find stand for what it finds there.
func (sh *shell) narrow(targets []Target, starts []word, filter string, follows bool) {
	for _, start := range starts {
		pattern := sh.locate(start, Target{}).Pattern
		sh.work += len(targets)
		for i := range targets {
			if t := &targets[i]; t.Pattern == pattern {
				t.Matching, t.Follow = filter, t.Follow || follows
			}
		}
	}
}

// findCommands returns the commands in an expression of find's.
func findCommands(expression []word) [][]word {
	var commands [][]word
	start := -1
	for i, arg := range expression {
		switch {
		case start < 0 && isListed(string(arg), "-exec -execdir -ok -okdir"):
			start = i + 1
		case start >= 0 && (arg == ";" || arg == "+"):
			commands = append(commands, expression[start:i])
			start = -1
		}
	}
	return commands
}

func (sh *shell) dd(args []word) {
	for _, arg := range args {
		if output, ok := strings.CutPrefix(string(arg), "of="); ok {
			sh.nameFile(sh.expandTilde(output))
		}
	}
}

// tar names the archive that it makes, or the directory that it extracts to.
func (sh *shell) tar(args []word) {
	if len(args) > 0 && !strings.HasPrefix(string(args[0]), "-") { // Its first options need no dash.
		args = append([]word{"-" + args[0]}, args[1:]...)
	}
	line := parse(args, "-C -f --directory --file")
	switch {
	case line.has("-c -r -u --create --append --update"):
		sh.nameFile(slices.DeleteFunc(line.values("-f --file"), isNoPath)...)
	case line.has("-x --extract"):
		for _, dir := range line.values("-C --directory") {
			sh.note(dir, Target{Follow: true})
		}
		if !line.has("-C --directory") {
			sh.aim(".", Target{})
		}
	}
}
