// Command man writes snapguard's man pages, made from its --help, into a directory.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/snapguard/snapguard/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: man DIR")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	keepLayout(root)
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "snapguard", Manual: "snapguard manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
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
