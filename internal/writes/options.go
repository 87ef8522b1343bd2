package writes

import (
	"slices"
	"strings"
)

// A commandLine is a command's arguments, sorted as getopt would.
type commandLine struct {
	options  []option
	operands []word
}

type option struct {
	// name has its dashes, and value is "" if there is none.
	name  string
	value word
}

// parse finds options anywhere before "--". valued lists, with spaces between
// them, those that take a value.
func parse(args []word, valued string) commandLine {
	var line commandLine
	for len(args) > 0 {
		leading := parseLeading(args, valued)
		line.options = append(line.options, leading.options...)
		read := len(args) - len(leading.operands)
		if len(leading.operands) == 0 || read > 0 && args[read-1] == "--" {
			line.operands = append(line.operands, leading.operands...)
			break
		}
		line.operands = append(line.operands, leading.operands[0])
		args = leading.operands[1:]
	}
	return line
}

// parseLeading takes everything from the first operand on for operands.
func parseLeading(args []word, valued string) commandLine {
	var line commandLine
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		arg := string(args[0])
		args = args[1:]
		if arg == "--" {
			break
		}
		options, needsValue := splitOptions(arg, valued)
		if needsValue && len(args) > 0 {
			options[len(options)-1].value = args[0]
			args = args[1:]
		}
		line.options = append(line.options, options...)
	}
	line.operands = args
	return line
}

// splitOptions reads an argument such as -rf, -ofile or --output=file. With
// needsValue, the next argument is the value of the last option.
func splitOptions(arg, valued string) (options []option, needsValue bool) {
	if strings.HasPrefix(arg, "--") {
		name, value, hasValue := strings.Cut(arg, "=")
		return []option{{name, word(value)}}, !hasValue && isListed(name, valued)
	}
	for i := 1; i < len(arg); i++ {
		name := "-" + arg[i:i+1]
		if isListed(name, valued) {
			return append(options, option{name, word(arg[i+1:])}), i+1 == len(arg)
		}
		options = append(options, option{name: name})
	}
	return options, false
}

// isListed reports whether name is one of the words of list.
func isListed(name, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == name {
			return true
		}
	}
	return false
}

// values returns those of the listed options, in order.
func (l commandLine) values(names string) []word {
	var values []word
	for _, o := range l.options {
		if isListed(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

// has reports whether any of the listed options was given.
func (l commandLine) has(names string) bool { return len(l.values(names)) > 0 }

// operandsFrom returns the operands but for the first n.
func (l commandLine) operandsFrom(n int) []word { return l.operands[min(n, len(l.operands)):] }

// replaced returns args with each placeholder in them replaced.
func replaced(args []word, placeholder, by word) []word {
	args = slices.Clone(args)
	for i, arg := range args {
		if count := strings.Count(string(arg), string(placeholder)); count*len(by) > maxPath {
			args[i] = unknown
		} else {
			args[i] = word(strings.ReplaceAll(string(arg), string(placeholder), string(by)))
		}
	}
	return args
}
