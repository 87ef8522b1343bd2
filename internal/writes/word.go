package writes

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is an argument after expansion, as a pattern. Where a part of it is not
// known, it holds unknown.
type word string

// unknown is a byte that no real argument can hold.
const unknown = "\x00"

// unset is the unknown value of a variable that, as far as can be seen, has none.
const unset = unknown + "\x01"

func literal(text string) word { return word(Escape(text)) }

func (w word) isKnown() bool { return !strings.Contains(string(w), unknown) }

func (w word) text() string { return Unescape(string(w)) }

// arguments expands the words of a command.
func (sh *shell) arguments(words []*syntax.Word) []word {
	var args []word
	for _, w := range words {
		braced := *w // SplitBraces changes its argument, which a loop will come to again.
		syntax.SplitBraces(&braced)
		for _, parts := range sh.expandBraces(braced.Parts) {
			arg := sh.expand(parts)
			if isBareVariable(parts) {
				for field := range strings.FieldsSeq(string(arg)) {
					args = append(args, word(field))
				}
			} else {
				args = append(args, arg)
			}
		}
	}
	return args
}

// isBareVariable reports whether a word is an unquoted $name, which the shell splits.
func isBareVariable(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	_, isVariable := parts[0].(*syntax.ParamExp)
	return isVariable
}

// expandBraces returns the words that one such as a.{c,h} stands for.
func (sh *shell) expandBraces(parts []syntax.WordPart) [][]syntax.WordPart {
	sh.work += itemWork + len(parts)
	if sh.isOver() {
		return nil
	}
	for i, part := range parts {
		braces, ok := part.(*syntax.BraceExp)
		if !ok || braces.Sequence {
			continue
		}
		var words [][]syntax.WordPart
		for _, choice := range braces.Elems {
			if len(words) < MaxNames && !sh.isOver() {
				words = append(words, sh.expandBraces(slices.Concat(parts[:i], choice.Parts, parts[i+1:]))...)
			}
		}
		return words
	}
	return [][]syntax.WordPart{parts}
}

// expand returns the value of one word.
func (sh *shell) expand(parts []syntax.WordPart) word {
	value := sh.expandParts(parts, globPattern)
	if len(parts) > 0 {
		if first, ok := parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value, "~") {
			return sh.expandTilde(string(value))
		}
	}
	return value
}

func (sh *shell) expandTilde(pattern string) word {
	switch {
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		return sh.variable("HOME") + word(pattern[1:])
	case strings.HasPrefix(pattern, "~"): // It is another user's home.
		return unknown
	}
	return word(pattern)
}

// expandParts joins the values of parts. plain makes a pattern of the text
// between expansions, which depends on the quotes around it.
func (sh *shell) expandParts(parts []syntax.WordPart, plain func(string) string) word {
	var value strings.Builder
	for _, part := range parts {
		if sh.work > maxWork {
			return unknown
		}
		expanded := sh.expandPart(part, plain)
		sh.work += 1 + len(expanded)
		value.WriteString(string(expanded))
	}
	return word(value.String())
}

func (sh *shell) expandPart(part syntax.WordPart, plain func(string) string) word {
	switch part := part.(type) {
	case *syntax.Lit:
		return word(plain(part.Value))
	case *syntax.SglQuoted:
		if !part.Dollar || !strings.Contains(part.Value, `\`) {
			return literal(part.Value)
		}
	case *syntax.DblQuoted:
		return sh.expandParts(part.Parts, doubleQuotedPattern)
	case *syntax.ParamExp:
		if isPlainVariable(part) {
			return sh.variable(part.Param.Value)
		}
		if value, hasDefault := sh.withDefault(part, plain); hasDefault {
			return value
		}
	case *syntax.CmdSubst:
		sh.readFrom(func(sub *shell) { sub.statements(part.Stmts) })
		if len(soleCall(part.Stmts, "pwd")) == 1 {
			return sh.variable("PWD")
		}
		if call := soleCall(part.Stmts, "dirname"); len(call) == 2 {
			if args := sh.subshell().arguments(call[1:]); len(args) == 1 && args[0].isKnown() {
				return word(path.Dir(path.Clean(string(args[0]))))
			}
		}
	case *syntax.ProcSubst:
		sh.readFrom(func(sub *shell) { sub.statements(part.Stmts) })
	}
	return unknown
}

var doubleQuoteEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")

func doubleQuotedPattern(text string) string { return Escape(doubleQuoteEscapes.Replace(text)) }

// isPlainVariable reports whether an expansion is $name, ${name} or ${name:?}.
func isPlainVariable(p *syntax.ParamExp) bool {
	changesValue := p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil
	onlyChecks := p.Exp == nil || p.Exp.Op == syntax.ErrorUnset || p.Exp.Op == syntax.ErrorUnsetOrNull
	return p.Param != nil && !changesValue && onlyChecks
}

// withDefault returns the value of ${name:-default}.
func (sh *shell) withDefault(p *syntax.ParamExp, plain func(string) string) (word, bool) {
	if p.Param == nil || p.Excl || p.Index != nil || p.Exp == nil || p.Exp.Op != syntax.DefaultUnsetOrNull || p.Exp.Word == nil {
		return "", false
	}
	if value := sh.variable(p.Param.Value); value != unset && value != "" {
		return value, true
	}
	return sh.expandParts(p.Exp.Word.Parts, plain), true
}

// soleCall returns the words of some statements that are one call of a program, and otherwise nil.
func soleCall(statements []*syntax.Stmt, program string) []*syntax.Word {
	if len(statements) != 1 {
		return nil
	}
	if call, ok := statements[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == program {
		return call.Args
	}
	return nil
}

func (sh *shell) variable(name string) word {
	if name == "PWD" && sh.dir != "" {
		return word(sh.dir)
	}
	if value, isSet := sh.variables[name]; isSet {
		return value
	}
	if sh.sourced || !syntax.ValidName(name) || isListed(name, "BASHPID HOME OLDPWD PPID PWD RANDOM REPLY UID") {
		return unknown
	}
	return unset
}
