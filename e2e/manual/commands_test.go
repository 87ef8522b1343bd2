package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snapguard/snapguard/internal/cli"
)

func commands() *cobra.Command {
	root := cli.Commands()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	return root
}

func TestReferenceHasEveryCommandAndOption(t *testing.T) {
	t.Parallel()
	sections := strings.Split(pages(t)["docs/commands.md"], "\n#")
	common := sections[slices.IndexFunc(sections, func(s string) bool { return strings.HasPrefix(s, "# Common options\n") })]
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		text := common
		if cmd.HasParent() && !cmd.HasSubCommands() {
			// A section begins with its commands' forms, in which "a|b" stands for two words.
			form := regexp.MustCompile(`(?m)^    ` + cmd.Parent().CommandPath() + ` (\w+\|)*` + cmd.Name() + `\b`)
			at := slices.IndexFunc(sections, form.MatchString)
			if at < 0 {
				t.Errorf("docs/commands.md has no section for %s", cmd.CommandPath())
				return
			}
			text += sections[at]
		}
		cmd.LocalFlags().VisitAll(func(option *pflag.Flag) {
			if !option.Hidden && !regexp.MustCompile(`--`+option.Name+`[^\w-]`).MatchString(text) {
				t.Errorf("docs/commands.md does not give %s --%s", cmd.CommandPath(), option.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				check(sub)
			}
		}
	}
	check(commands())
}

var (
	// typed matches a line of a code block that gives a command.
	typed  = regexp.MustCompile(`(?m)^(?:    |\$ )?(?:sudo )?(snapguard .*)$`)
	option = regexp.MustCompile(`^\W*?(?:--([a-z][\w-]*)|-([a-zA-Z])\b)`)
	word   = regexp.MustCompile(`^[a-z-]+$`)
)

func TestNamedCommandsExist(t *testing.T) {
	t.Parallel()
	root := commands()
	for name, text := range pages(t) {
		if name == "docs/format.md" { // It quotes what is on disk, such as "snapguard store format 1".
			continue
		}
		named := span.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1)
		for _, block := range fenced.FindAllString(text, -1) {
			if strings.HasPrefix(block, "```sh") {
				named = append(named, typed.FindAllStringSubmatch(block, -1)...)
			}
		}
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "    snapguard ") {
				named = append(named, typed.FindStringSubmatch(strings.TrimSpace(line)))
			}
		}
		for _, match := range named {
			if unknown := unknownWord(root, match[1]); unknown != "" {
				t.Errorf("%s has %q, but snapguard knows no %s there", name, match[1], unknown)
			}
		}
	}
}

// unknownWord returns the command or option in a line that does not exist, if there is one.
// A line without "snapguard" may be of another program, such as find, so only its long options count.
func unknownWord(root *cobra.Command, line string) string {
	line, ours := strings.CutPrefix(line, "snapguard ")
	words := strings.Fields(line)
	cmd, rest, _ := root.Find(words)
	if cmd == root && !ours {
		return ""
	}
	if ours && cmd.HasSubCommands() && len(rest) > 0 && word.MatchString(rest[0]) && rest[0][0] != '-' {
		return rest[0]
	}
	cmd.InitDefaultHelpFlag()
	cmd.InheritedFlags() // This adds them to Flags.
	for _, arg := range rest {
		if slices.Contains([]string{"--", "#", "|", "&&"}, arg) || cmd.Name() == "wrap" && word.MatchString(arg) && arg[0] != '-' {
			break // What follows is not snapguard's.
		}
		switch match := option.FindStringSubmatch(arg); {
		case match == nil:
		case match[1] != "" && cmd.Flags().Lookup(match[1]) == nil, ours && match[2] != "" && cmd.Flags().ShorthandLookup(match[2]) == nil:
			return arg
		}
	}
	return ""
}

func TestUnknownWordsAreFound(t *testing.T) {
	t.Parallel()
	root := commands()
	for line, want := range map[string]string{
		"snapguard undo --all -p":     "",
		"snapguard wrap claude --foo": "",
		"git push --force":            "",
		"find -delete":                "",
		"snapguard rewind":            "rewind",
		"snapguard vault empty":       "empty",
		"snapguard diff [--all]":      "[--all]",
		"snapguard redo -z":           "-z",
		"restore --markers":           "--markers",
	} {
		if got := unknownWord(root, line); got != want {
			t.Errorf("in %q the unknown word is %q, want %q", line, got, want)
		}
	}
}
