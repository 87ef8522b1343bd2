package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

type change struct {
	Path
	Change        snap.ChangeType `json:"change"`
	Kind          string          `json:"kind"`
	OldPath       string          `json:"old_path,omitempty"`
	OldPathBase64 []byte          `json:"old_path_base64,omitempty"`
	LinesAdded    *int64          `json:"lines_added,omitempty"`
	LinesRemoved  *int64          `json:"lines_removed,omitempty"`
	Flags         []flag          `json:"flags"`
}

type flag struct {
	Rule    risks.Rule `json:"rule"`
	Message string     `json:"message"`
}

// WriteJSON writes the diff's object, with every path on a line of its own. It
// encodes one at a time, so a large diff takes no more memory than it has.
func (c *Changes) WriteJSON(w io.Writer, from, to string) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"from":%q,"to":%q,"changes":`, from, to)
	if err := writeList(out, c.Changes, c.newChange); err != nil {
		return err
	}
	fmt.Fprint(out, `,"uncovered":`)
	if err := writeList(out, c.Gaps, newUncovered); err != nil {
		return err
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

func (c *Changes) newChange(s snap.Change) change {
	out := change{
		Path: NewPath(s.Path), Change: s.Type, Kind: s.Kind().String(), OldPath: s.OldPath, OldPathBase64: exactBytes(s.OldPath),
		Flags: mapped(c.Flags.Of(s.Path), func(f risks.Flag) flag { return flag{f.Rule, f.Message} }),
	}
	if count, ok := c.Lines[s.Path]; ok {
		out.LinesAdded, out.LinesRemoved = &count.Added, &count.Removed
	}
	return out
}

func writeList[In, Out any](w io.Writer, list []In, convert func(In) Out) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	fmt.Fprint(w, "[")
	for i, item := range list {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		if err := encoder.Encode(convert(item)); err != nil {
			return err
		}
	}
	fmt.Fprint(w, "]")
	return nil
}
