package recovery

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestReadingAReadOnlyStore(t *testing.T) {
	for name, before := range map[string]string{"with its locks": ``, "without its locks": `rm "$1"/*.lock`, "with closed locks": `chmod 0 "$1"/*.lock`} {
		t.Run(name, func(t *testing.T) {
			w := afterAccident(t)
			w.Sh(before+"\n"+`find "$1" \( -type f -o -type d \) -not -path '*/btrfs/*' -exec chmod a-w {} +`, inStore(w, ""))
			checkReading(w)
		})
	}
}

func TestTheUmaskMakesNoDifference(t *testing.T) {
	const modes = `stat -c '%a %n' ~/.local ~/.local/share 2>/dev/null || true; cd "$1"; stat -c '%a %n' . format catalog.? use.lock packs heads; stat -c %a packs/* | sort -u`
	for _, first := range []string{"snapguard snapshot", "snapguard wrap true", "snapguard hooks install --yes claude; snapguard snapshot"} {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			var usual string
			for _, umask := range []string{"0022", "0177", "0777"} {
				w := world.New(t).With("SNAPGUARD_BACKEND=copy")
				w.Write(".env", "secret")
				want := w.Tree()
				w.Sh("umask " + umask + "; " + first)
				got := strings.ReplaceAll(w.Sh(modes, inStore(w, "")), w.Top, "")
				if usual == "" {
					usual = got
				}
				if got != usual {
					t.Errorf("umask %s gives\n%s\nand not\n%s", umask, got, usual)
				}
				if inherited := w.Sh("umask " + umask + `; snapguard wrap sh -c 'umask; rm .env'`); inherited != umask {
					t.Errorf("the command got umask %s for %s", inherited, umask)
				}
				w.Sh("umask " + umask + "; snapguard restore --yes start; snapguard verify")
				w.Check(want)
			}
		})
	}
}

func TestAnUnknownSessionNamesTheStore(t *testing.T) {
	w := afterAccident(t)
	w.With("SNAPGUARD_STORE="+w.Path("~/elsewhere")).Try("list", "bcdf").Exits(1).Says("~/elsewhere")
}

func TestJSONEscapesWhatATerminalActsOn(t *testing.T) {
	t.Parallel()
	const name = "a\u009b2J\u202eb\x7f"
	w := world.New(t)
	w.Write(name, "text")
	w.Run("wrap", "rm", name)
	for _, args := range [][]string{
		{"diff"}, {"list"}, {"log", name}, {"show", "start", name}, {"undo", "--dry-run"}, {"snapshot", "-m", name},
	} {
		w.Run(append(args, "--json")...).Says(`a\u009b2J\u202eb\u007f`).Omits("\u009b", "\u202e", "\x7f")
	}
	if changes := w.Diff().Changes; len(changes) != 1 || changes[0].Text != w.Path(name) {
		t.Errorf("the name decodes as %+v", changes)
	}
}
