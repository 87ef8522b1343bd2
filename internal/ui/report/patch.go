package report

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/term"
	"github.com/snapguard/snapguard/snap"
)

// MaxPatchFile is the size of the largest file that a patch shows, since both
// versions are held in memory.
const MaxPatchFile = merge.MaxSize

// PatchOptions say how a patch is written.
type PatchOptions struct {
	// Base is the directory that names are relative to.
	Base string
	// With Style.Terminal the patch is for reading: control bytes are quoted,
	// and a binary file takes one line.
	Style term.Style
	// Hide, if set, names the files whose contents must not be shown. A private
	// key is then hidden under any name.
	Hide func(path string) bool
}

// A Patcher writes changes in git's format, for one goroutine.
type Patcher struct {
	PatchOptions
	from, to *snap.Cursor
	// Hidden and Omitted are the files left out so far: on request, and because
	// a patch cannot hold them. Each leaves a comment in the patch.
	Hidden, Omitted []string
}

// NewPatcher returns a patcher for changes between two views. The caller closes it.
func NewPatcher(from, to snap.View, options PatchOptions) *Patcher {
	return &Patcher{PatchOptions: options, from: from.Cursor(), to: to.Cursor()}
}

// Close releases the views' directories.
func (p *Patcher) Close() {
	p.from.Close()
	p.to.Close()
}

// WriteAll writes a patch that git apply takes. So it passes over what is not
// below Base, and what is in a .git directory.
func (p *Patcher) WriteAll(ctx context.Context, w io.Writer, changes []snap.Change) error {
	sources := map[string]*snap.Change{}
	for i := range changes {
		c := &changes[i]
		if from, ok := snap.Search(changes, c.OldPath); ok && p.applies(c) && p.applies(&changes[from]) {
			sources[c.OldPath] = &changes[from]
		}
	}
	for i := range changes {
		err := ctx.Err()
		switch c := &changes[i]; {
		case err != nil:
		case sources[c.OldPath] != nil:
			err = p.print(w, p.rename(sources[c.OldPath], c), "")
		case sources[c.Path] == nil && p.applies(c):
			err = p.Write(w, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applies is false for the names that git refuses: .git, as any filesystem
// might spell it, and a symlink in place of .gitmodules.
func (p *Patcher) applies(c *snap.Change) bool {
	if !snap.Within(c.Path, p.Base) || c.Path == p.Base {
		return false
	}
	link := c.Before.Kind == snap.Symlink || c.After.Kind == snap.Symlink
	for name := range strings.FieldsFuncSeq(strings.ToLower(p.name(c.Path)), func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ = strings.Cut(name, ":")
		if name = strings.TrimRight(name, ". "); name == ".git" || name == "git~1" || link && name == ".gitmodules" {
			return false
		}
	}
	return true
}

func (p *Patcher) name(path string) string {
	if snap.Within(path, p.Base) {
		path = path[len(p.Base):]
	}
	return strings.TrimPrefix(path, "/")
}

// Write writes the patch for one change. It writes nothing for what git has no
// words for: directories, special files, and metadata but the executable bit.
func (p *Patcher) Write(w io.Writer, c *snap.Change) error {
	name := p.name(c.Path)
	before, after := blob{mode: gitMode(c.Before)}, blob{mode: gitMode(c.After)}
	if c.Type == snap.Metadata || before.mode+after.mode == "" {
		if before.mode == after.mode {
			return nil
		}
		return p.print(w, header(name, name, before.mode, after.mode), "")
	}
	before, after, why, err := p.read(c)
	switch {
	case err != nil:
		return err
	case p.hides(c.Path, before, after):
		p.Hidden = append(p.Hidden, c.Path)
		return p.comment(w, c, "it may hold a secret")
	case why != "":
		p.Omitted = append(p.Omitted, c.Path)
		return p.comment(w, c, why)
	}
	if c.Type == snap.Retyped {
		if err := p.blobs(w, name, before, blob{}); err != nil {
			return err
		}
		before = blob{}
	}
	return p.blobs(w, name, before, after)
}

func (p *Patcher) hides(path string, before, after blob) bool {
	return p.Hide != nil && (p.Hide(path) || risks.HoldsKey([]byte(before.data)) || risks.HoldsKey([]byte(after.data)))
}

// TextEdit returns the lines that Write would show for a text file that was
// modified. It returns nil for any other change, and for what Write leaves out.
func (p *Patcher) TextEdit(c *snap.Change) (*TextEdit, error) {
	if c.Type != snap.Modified || c.Before.Kind != snap.File || c.After.Kind != snap.File {
		return nil, nil
	}
	before, after, why, err := p.read(c)
	if err != nil || why != "" || before.data == after.data || before.binary() || after.binary() || p.hides(c.Path, before, after) {
		return nil, err
	}
	return newTextEdit(before, after)
}

// read returns both versions of a file, or why a patch cannot hold them.
func (p *Patcher) read(c *snap.Change) (before, after blob, why string, err error) {
	if c.Before.Kind > snap.Symlink {
		return before, after, "git cannot replace a special file", nil
	}
	if max(c.Before.Size, c.After.Size) > MaxPatchFile {
		return before, after, "it is larger than " + textfmt.Size(MaxPatchFile), nil
	}
	if before, err = readBlob(p.from, c.Path, c.Before); err == nil {
		after, err = readBlob(p.to, c.Path, c.After)
	}
	if vanished(err) {
		return before, after, "it cannot be read", nil
	}
	return before, after, "", err
}

func (p *Patcher) comment(w io.Writer, c *snap.Change, why string) error {
	line := fmt.Sprintf("# %s (%s) is left out: %s.", textfmt.Quote(p.name(c.Path)), c.Type, why)
	_, err := fmt.Fprintln(w, p.Style.Yellow(line))
	return err
}

func (p *Patcher) rename(from, to *snap.Change) string {
	before, after := p.name(from.Path), p.name(to.Path)
	return header(before, after, gitMode(from.Before), gitMode(to.After)) +
		fmt.Sprintf("similarity index 100%%\nrename from %s\nrename to %s\n", gitQuote(before), gitQuote(after))
}

func (p *Patcher) blobs(w io.Writer, name string, before, after blob) error {
	if before == after {
		return nil
	}
	head := header(name, name, before.mode, after.mode)
	switch {
	case before.data == after.data:
		return p.print(w, head, "")
	case !before.binary() && !after.binary():
		head += "--- " + before.label("a/"+name) + "\n+++ " + after.label("b/"+name) + "\n"
		edit, err := newTextEdit(before, after)
		if err != nil {
			return err
		}
		if err := p.print(w, head, ""); err != nil {
			return err
		}
		return edit.write(w, p.Style)
	case p.Style.Terminal:
		return p.print(w, head, fmt.Sprintf("Binary file: %s → %s\n", textfmt.Size(int64(len(before.data))), textfmt.Size(int64(len(after.data)))))
	}
	head += fmt.Sprintf("index %s..%s\nGIT binary patch\n", before.id(), after.id())
	return p.print(w, head, after.literal()+before.literal())
}

func (p *Patcher) print(w io.Writer, head, body string) error {
	if !p.Style.Terminal {
		_, err := io.WriteString(w, head+body)
		return err
	}
	var b strings.Builder
	for line := range strings.Lines(head) {
		b.WriteString(p.Style.Bold(textfmt.Clean(strings.TrimSuffix(line, "\n"))) + "\n")
	}
	for line := range strings.Lines(body) {
		b.WriteString(PaintLine(p.Style, strings.TrimSuffix(line, "\n")) + "\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
