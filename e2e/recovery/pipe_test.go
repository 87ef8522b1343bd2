package recovery

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/testing/world"
)

// A reader stalls after its first byte, and a collection runs meanwhile. It gets
// all of its output or, if its own snapshot was dropped, a true start and an error.
func TestAStalledReaderKeepsNoRoom(t *testing.T) {
	for name, args := range map[string][]string{
		"show": {"show", "@old", "a"}, "show --json": {"show", "--json", "@old", "a"}, "diff -p": {"diff", "-p", "@old", "@new"},
	} {
		for _, dropped := range []string{"another", "old"} {
			t.Run(name+" while "+dropped+" is dropped", func(t *testing.T) {
				t.Parallel()
				w := world.New(t).With("SNAPGUARD_BACKEND=copy")
				ids := map[string]string{}
				take := func(label string) {
					ids[label] = world.Decode[world.Snapshot](w.Run("snapshot", "--json", "-m", label)).ID
				}
				w.Write("a", "another")
				take("another")
				w.Write("a", base64.StdEncoding.EncodeToString([]byte(noise(3<<20))))
				w.Write("b", "the patch comes to this later\n")
				take("old")
				w.Sh(`rm a b`)
				take("new")
				want := w.Run(args...).Stdout

				cmd := w.Command("snapguard", args...)
				reader, stdout := startPiped(w, cmd, &cmd.Stdout)
				_, err := stdout.Peek(1)
				testenv.Must(t, err)
				w.Run("delete", "--yes", ids[dropped]).Omits("waiting")
				w.Run("prune", "--yes").Omits("waiting")
				got, err := io.ReadAll(stdout)
				testenv.Must(t, err)

				if dropped == "old" {
					reader.Wait().Exits(1).Says(fmt.Sprintf("the output is incomplete: snapshot %s was dropped", ids["old"]))
					got, _, _ = bytes.Cut(got, []byte(`{"error"`))
					want = want[:min(len(got), len(want)-1)]
				} else {
					reader.Wait().Exits(0)
				}
				if string(got) != want {
					t.Errorf("got %d bytes, which are not the %d that were expected", len(got), len(want))
				}
			})
		}
	}
}

func TestOutputThatCannotBeWrittenIsAFailure(t *testing.T) {
	w := afterAccident(t)
	for _, command := range []string{"show start .env", "diff", "diff -p --secrets", "log .env", "log --json .env", "list"} {
		w.TrySh(`snapguard "$@" >/dev/full`, strings.Fields(command)...).Exits(1).Says("no space left")
	}
}
