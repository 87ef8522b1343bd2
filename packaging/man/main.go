// Command man writes snapguard's man pages into a directory: one for each command, made
// from its --help, and one for the configuration file, made from the manual's page.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/snapguard/snapguard/internal/cli"
)

// mainSections follow the description in snapguard(1).
//
//go:embed sections.txt
var mainSections string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: man DIR, at the top of the source")
	}
	if err := errors.Join(writeCommands(os.Args[1]), writeConfiguration(os.Args[1])); err != nil {
		log.Fatal(err)
	}
}

func writeCommands(dir string) error {
	root := cli.Commands()
	root.DisableAutoGenTag = true
	keepLayout(root)
	when, _, err := root.Find([]string{"when"})
	if err != nil {
		return err
	}
	root.Long += "\n\n# WHEN\n" + when.Long + "\n\n" + mainSections
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "snapguard", Manual: "snapguard manual"}, dir)
}

// keepLayout stops the help, which is plain text, from being read as Markdown.
func keepLayout(cmd *cobra.Command) {
	if cmd.Long != "" {
		cmd.Long = "```\n" + cmd.Long + "\n```"
	}
	for _, sub := range cmd.Commands() {
		keepLayout(sub)
	}
}

func writeConfiguration(dir string) error {
	page, err := os.ReadFile("docs/configuration.md")
	if err != nil {
		return err
	}
	const heading = `% "SNAPGUARD.TOML" "5" "" "snapguard" "snapguard manual"
# NAME
snapguard.toml - the configuration file of snapguard

# DESCRIPTION
`
	_, body, _ := strings.Cut(string(page), "\n")
	// A link to another page of the manual would lead nowhere here.
	body = regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`).ReplaceAllString(body, "$1")
	return os.WriteFile(filepath.Join(dir, "snapguard.toml.5"), md2man.Render([]byte(heading+tablesAsLists(body))), 0o644)
}

// tablesAsLists makes a paragraph of each row, since the tables are wider than a terminal.
func tablesAsLists(markdown string) string {
	var out strings.Builder
	var columns []string
	for line := range strings.Lines(markdown) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		switch {
		case !strings.HasPrefix(line, "|"):
			columns = nil
			out.WriteString(line)
		case columns == nil:
			columns = cells
		case len(cells) == len(columns):
			last := len(cells) - 1
			fmt.Fprintf(&out, "%s\n: %s", cells[0], cells[last])
			for i := 1; i < last; i++ {
				fmt.Fprintf(&out, " (%s: %s)", columns[i], cells[i])
			}
			out.WriteString("\n\n")
		}
	}
	return out.String()
}
