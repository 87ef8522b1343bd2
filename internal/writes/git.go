package writes

import (
	"path"
	"slices"
	"strings"
)

// gitReaders are git's commands that change no ref, index entry or file.
const gitReaders = `blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree
	for-each-ref fsck grep help log ls-files ls-remote ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show
	show-branch show-ref status var verify-commit verify-tag version whatchanged`

// git names the .git of the directory that it runs in, if it can write, and the
// files that it is given to change.
func (sh *shell) git(args []word) {
	global := parseLeading(args, "-C -c --git-dir --work-tree --namespace")
	if len(global.operands) == 0 {
		return
	}
	for _, dir := range global.values("-C") {
		sh.changeDir(dir)
	}
	command, args := string(global.operands[0]), global.operands[1:]
	line := parse(args, "-b -B -e -m -s --branch --depth --exclude --initial-branch --source")
	if gitOnlyReads(command, line) {
		return
	}
	for _, dir := range global.values("--work-tree") {
		sh.aim(dir, Target{Sure: gitDiscards(command, line), Follow: true})
	}
	if gitDiscards(command, line) {
		sh.aim(".", Target{Sure: true})
	}
	switch command {
	case "clone":
		sh.gitClone(line.operands)
		return
	case "init":
		if len(line.operands) > 0 {
			sh.nameFile(line.operands[0])
			sh.changeDir(line.operands[0])
		}
	case "clean", "restore", "rm":
		if !line.has("--cached") && (!line.has("-S --staged") || line.has("-W --worktree")) {
			sh.name(line.operands...)
		}
	case "mv":
		sh.transfer("mv", args)
	case "checkout", "stash":
		if separator := slices.Index(args, "--"); separator >= 0 {
			sh.name(args[separator+1:]...)
		}
	case "worktree":
		if len(line.operands) > 1 {
			sh.name(line.operands[1])
		}
	}
	if dirs := global.values("--git-dir"); len(dirs) > 0 {
		for _, dir := range dirs {
			sh.add(Name{Pattern: sh.absolute(dir)})
		}
	} else {
		sh.add(Name{Pattern: sh.absolute(".git")})
	}
}

// gitDiscards reports whether a command throws away files or edits that it is not given by name.
func gitDiscards(command string, line commandLine) bool {
	switch command {
	case "clean":
		return len(line.operands) == 0
	case "checkout":
		return line.has("-f --force") || len(line.operands) > 0 && line.operands[len(line.operands)-1] == "."
	case "reset", "switch":
		return line.has("--hard -f --force --discard-changes")
	}
	return false
}

func gitOnlyReads(command string, line commandLine) bool {
	first := ""
	if len(line.operands) > 0 {
		first = string(line.operands[0])
	}
	switch command {
	case "branch", "tag":
		onlyLists := line.has("-l --list --contains --merged --no-merged --points-at")
		return onlyLists || len(line.options) == len(line.values("-a -r -v -n --all --remotes --verbose --show-current --sort --format")) && first == ""
	case "config":
		return isListed(first, "get list") || len(line.operands) < 2 && !line.has("-e --edit --unset --unset-all --remove-section")
	case "stash":
		return isListed(first, "list show")
	case "notes", "remote", "submodule", "worktree":
		return first == "" || isListed(first, "get-url list show status")
	case "reflog":
		return !isListed(first, "delete drop expire")
	case "clean":
		return line.has("-n --dry-run")
	}
	return isListed(command, gitReaders)
}

// gitClone names the new repository, and not the one that it is run in.
func (sh *shell) gitClone(operands []word) {
	switch len(operands) {
	case 0:
	case 1:
		source := strings.ReplaceAll(string(operands[0]), ":", "/")
		sh.name(word(strings.TrimSuffix(path.Base(source), ".git")))
	default:
		sh.name(operands[len(operands)-1])
	}
}
