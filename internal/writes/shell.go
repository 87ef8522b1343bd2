package writes

import (
	"maps"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shell follows a script as if every command in it ran, and succeeded.
type shell struct {
	*findings
	// dir is the current directory as a pattern, or "" if it is not known. previous
	// is the one before the last cd, and pushed those that popd goes back to.
	dir, previous string
	pushed        []string
	variables     map[string]word
	// input is the here-document of the command being run.
	input word
}

// subshell returns a shell whose changes of directory and variables stay its own.
func (sh *shell) subshell() *shell {
	sh.work += itemWork * len(sh.variables)
	return &shell{findings: sh.findings, dir: sh.dir, previous: sh.previous, variables: maps.Clone(sh.variables), input: sh.input}
}

// script follows a script up to its first syntax error, as far as a shell would run it.
func (sh *shell) script(text string) {
	sh.work += itemWork + len(text)
	if text == "" || len(text) > MaxScript || sh.isOver() {
		return
	}
	// A statement has its here-document only once the parser has gone on.
	var statements []*syntax.Stmt
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err == nil {
			statements = append(statements, statement)
		}
	}
	sh.statements(statements)
}

func (sh *shell) statements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		sh.statement(statement)
	}
}

func (sh *shell) statement(statement *syntax.Stmt) {
	sh.work += itemWork
	if statement == nil || sh.isOver() {
		return
	}
	if statement.Background {
		sh = sh.subshell()
	}
	sh.input = ""
	for _, redirect := range statement.Redirs {
		sh.redirect(redirect)
	}
	sh.command(statement.Cmd)
}

func (sh *shell) redirect(r *syntax.Redirect) {
	target := sh.expand(r.Word.Parts)
	switch r.Op {
	case syntax.RdrOut, syntax.RdrClob, syntax.RdrAll, syntax.RdrInOut:
		sh.nameFile(target)
	case syntax.AppOut, syntax.AppAll:
		sh.note(target, Target{Name: Name{UnlessDir: true}})
	case syntax.DplOut:
		if isDescriptor := strings.Trim(string(target), "0123456789-") == ""; !isDescriptor {
			sh.nameFile(target)
		}
	case syntax.WordHdoc:
		sh.input = target
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc != nil {
			sh.input = sh.expandParts(r.Hdoc.Parts, Escape)
		}
	}
}

func (sh *shell) command(command syntax.Command) {
	switch c := command.(type) {
	case *syntax.CallExpr:
		sh.call(c)
	case *syntax.DeclClause:
		sh.assign(c.Args)
	case *syntax.BinaryCmd:
		if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			sh.readFrom(func(sub *shell) { sub.statement(c.X) })
			sh.subshell().statement(c.Y)
			sh.endPipe()
		} else {
			sh.statement(c.X)
			sh.statement(c.Y)
		}
	case *syntax.Block:
		sh.statements(c.Stmts)
	case *syntax.Subshell:
		sh.subshell().statements(c.Stmts)
	case *syntax.IfClause:
		for branch := c; branch != nil; branch = branch.Else {
			sh.statements(branch.Cond)
			sh.statements(branch.Then)
		}
	case *syntax.CaseClause:
		for _, item := range c.Items {
			sh.statements(item.Stmts)
		}
	case *syntax.WhileClause:
		sh.statements(c.Cond)
		sh.statements(c.Do)
	case *syntax.ForClause:
		sh.loop(c)
	case *syntax.FuncDecl:
		sh.subshell().statement(c.Body)
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	case *syntax.TimeClause:
		sh.statement(c.Stmt)
	}
}

func (sh *shell) call(c *syntax.CallExpr) {
	if len(c.Args) == 0 {
		sh.assign(c.Assigns)
		return
	}
	args := sh.arguments(c.Args)
	if len(c.Assigns) > 0 { // They are for this command alone.
		sh = sh.subshell()
		sh.assign(c.Assigns)
	}
	sh.run(args)
}

func (sh *shell) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Naked:
		case a.Append || a.Index != nil || a.Array != nil:
			sh.variables[a.Name.Value] = unknown
			sh.printElements(a.Array)
		case a.Value == nil:
			sh.variables[a.Name.Value] = ""
		default:
			sh.variables[a.Name.Value] = sh.expand(a.Value.Parts)
		}
	}
}

// printElements lets the elements of an array stand for whatever is later taken from it.
func (sh *shell) printElements(array *syntax.ArrayExpr) {
	if array == nil {
		return
	}
	for _, element := range array.Elems {
		if element.Value != nil {
			sh.readFrom(func(sub *shell) { sub.print(sub.arguments([]*syntax.Word{element.Value}), "") })
		}
	}
}

// loop follows the body once for each item. An item that is a glob stays one.
func (sh *shell) loop(c *syntax.ForClause) {
	list, ok := c.Loop.(*syntax.WordIter)
	if !ok || list.Name == nil {
		sh.statements(c.Do)
		return
	}
	items := sh.arguments(list.Items)
	if len(items) == 0 {
		items = []word{unknown}
	}
	for _, item := range items {
		if sh.isOver() {
			return
		}
		sh.variables[list.Name.Value] = item
		sh.statements(c.Do)
	}
}

// absolute returns the pattern for a path, or "" if that is not known.
func (sh *shell) absolute(w word) string {
	switch {
	case w == "" || !w.isKnown() || len(w) > maxPath:
		return ""
	case path.IsAbs(string(w)):
		return path.Clean(string(w))
	case sh.dir == "" || len(sh.dir) > maxPath:
		return ""
	}
	return path.Join(sh.dir, string(w))
}

func (sh *shell) changeDir(to word) { sh.dir, sh.previous = sh.absolute(to), sh.dir }

// note adds a word as a name, and as a target of some kind.
func (sh *shell) note(w word, t Target) {
	sh.add(Name{Pattern: sh.absolute(w), UnlessDir: t.UnlessDir})
	sh.aim(w, t)
}

// name notes that paths, and anything below them, may be written.
func (sh *shell) name(words ...word) {
	for _, w := range words {
		sh.note(w, Target{Sure: true})
	}
}

// nameFile notes that paths may be written, unless they are directories already.
func (sh *shell) nameFile(words ...word) {
	for _, w := range words {
		sh.note(w, Target{Name: Name{UnlessDir: true}, Sure: true})
	}
}
