package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/term"
)

func printJSON[T any](object T) error {
	encoder := json.NewEncoder(report.EscapeJSON(os.Stdout))
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// text returns where output for people goes: stdout, unless JSON does.
func (a *app) text() *os.File {
	if a.json {
		return os.Stderr
	}
	return os.Stdout
}

// clip keeps a prompt or a command to one line of the screen. In a pipe it may be longer.
func clip(style term.Style, line string) string {
	if !style.Terminal {
		return term.Clip(line, 400)
	}
	return term.Clip(line, style.Width)
}

// warn prints a warning, once.
func (a *app) warn(message string) {
	a.mu.Lock()
	repeated := slices.Contains(a.warned, message)
	a.warned = append(a.warned, message)
	a.mu.Unlock()
	if !repeated {
		a.say("warning: " + message)
	}
}

// bar shows the progress of what follows, until the function returned is called.
func (a *app) bar(label string) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopBar = term.StartBar(os.Stderr, label, func() term.Work {
		p := &a.progress
		return term.Work{Files: p.Files.Load(), Bytes: p.Bytes.Load(), TotalFiles: p.TotalFiles.Load(), TotalBytes: p.TotalBytes.Load()}
	})
	return a.stopBar
}

func (a *app) clearBar() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.stopBar != nil {
		a.stopBar()
	}
}

// say prints a message on stderr.
func (a *app) say(message string) {
	a.clearBar()
	fmt.Fprintln(os.Stderr, "snapguard: "+term.Clean(message))
}
