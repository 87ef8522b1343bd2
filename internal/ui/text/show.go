package text

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// ShowTitle is the message that says which version of a path is being printed.
func (p Page) ShowTitle(m history.Moment, path string, kind snap.Kind) string {
	title := p.path(path) + " in snapshot " + p.describe(m.Snapshot)
	if kind == snap.Symlink {
		title += " was a symlink to"
	}
	parts := append([]string{title + ":"}, p.alternatives(m, []string{path})...)
	return strings.Join(parts, "\n  ")
}

// CopyEscaped copies a file's content to a terminal, with control bytes as escapes.
func CopyEscaped(out io.Writer, content io.Reader) error {
	reader := bufio.NewReaderSize(content, 1<<20)
	for {
		line, continues, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		escaped := textfmt.Clean(string(line))
		if !continues {
			escaped += "\n"
		}
		if _, err := io.WriteString(out, escaped); err != nil {
			return err
		}
	}
}
