package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/env"
	"github.com/snapguard/snapguard/internal/ui/suggest"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// streams are all that a run reads from and writes to.
type streams struct {
	// stdin is a file, since questions are only ever asked on a terminal.
	stdin          *os.File
	stdout, stderr io.Writer
}

// asFile returns the file that w is, or nil. To term, nil is not a terminal.
func asFile(w io.Writer) *os.File {
	file, _ := w.(*os.File)
	return file
}

func isTerminal(w io.Writer) bool { return term.IsTerminal(asFile(w)) }

// forPeople returns where pages go: to stdout, unless JSON does.
func (a *app) forPeople() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}

// page returns the means to word facts about a store. It reads the
// clock, so it is called after the facts have been gathered.
func (a *app) page(e *env.Env) text.Page { return a.pageAt(e.Home, e.Repo.Path(), e.Now()) }

// explain puts an error into words, whether or not the store has been opened.
func (a *app) explain(err error) *text.Failure {
	if a.env == nil {
		return a.pageWithoutStore().Explain(err)
	}
	return a.page(a.env).Explain(err)
}

// pageWithoutStore is page for a command that has opened no store.
func (a *app) pageWithoutStore() text.Page { return a.pageAt(home(), "", time.Now()) }

func (a *app) pageAt(home, store string, now time.Time) text.Page {
	return text.Page{Home: home, Store: store, Now: now, Style: term.StyleFor(asFile(a.forPeople())), Suggest: a.suggestions(home), Restraints: a.restraints}
}

// suggestions returns the builder of printed commands. They repeat --store,
// without which they would not find their ids, and -C, which says where a
// relative store and the workspace are.
func (a *app) suggestions(home string) suggest.Builder {
	builder := suggest.Builder{Home: home}
	if a.dir != "" {
		builder.Flags = append(builder.Flags, "-C", a.dir)
	}
	if a.store != "" {
		builder.Flags = append(builder.Flags, "--store", a.store)
	}
	if a.vault != "" {
		builder.Flags = append(builder.Flags, "--vault", a.vault)
	}
	return builder
}

// print prints a page that tells of work, which stands whether or not it is told.
func (a *app) print(page string) { fmt.Fprint(a.forPeople(), page) }

// answer prints a page that is itself what was asked for, so that a failure to
// write it is the command's.
func (a *app) answer(page string) error {
	_, err := io.WriteString(a.forPeople(), page)
	return err
}

// say prints a message on stderr.
func (a *app) say(message string) {
	a.clearBar()
	fmt.Fprint(a.stderr, text.Message(message))
}

// warn prints a warning, once.
func (a *app) warn(message string) {
	a.mu.Lock()
	repeated := slices.Contains(a.warned, message)
	a.warned = append(a.warned, message)
	a.mu.Unlock()
	if !repeated {
		a.say(text.Warning(message))
	}
}

// bar shows the progress of what follows, until the function returned is called.
func (a *app) bar(label string) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stopBar = term.StartBar(asFile(a.stderr), label, func() term.Work {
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
