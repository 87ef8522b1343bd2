package writes

import (
	"strings"
	"testing"
)

// show writes a target as its pattern, with ? if it is not sure, / if a link to a
// directory is followed, and then what the names below must match.
func show(t Target) string {
	text := t.Pattern
	if t.Follow {
		text += "/"
	}
	if !t.Sure {
		text += "?"
	}
	return strings.TrimSpace(text + " " + t.Matching)
}

func TestTargets(t *testing.T) {
	for script, want := range map[string]string{
		`cat /d/a; ls /d; du -sh /d`:                       ``,
		`rm -rf /d/a ~/b link/`:                            `/d/a, /h/b, /w/link/`,
		`echo x >/d/a >>/d/log`:                            `/d/a, /d/log?`,
		`convert /d/in`:                                    `/d/in?`,
		`rm -r "$DATA"/a ${OTHER:-/d/b}`:                   `/data/a, /d/b`,
		`rm -r /d/$UNSET`:                                  `/d/`,
		`. ./env; rm -r /d/$RUN`:                           `/d/*?`,
		`rm /d/$(date +%F).log`:                            `/d/*.log?`,
		`f=/d/a/b; rm -r "$(dirname "$f")"`:                `/d/a`,
		`rm "$(mktemp)"`:                                   ``,
		`ls /d; rm "$(mktemp)"`:                            ``,
		`sudo -u me timeout 5 sh -c 'cd /d && rm a'`:       `/d/a`,
		`find /d -name '*.log' -delete`:                    `/d *.log`,
		`find /d ! -name '*.log' -delete`:                  `/d`,
		`find /d -name a -o -name b -delete`:               `/d`,
		`find -L /d -name '*.c' -exec rm {} +`:             `/d/ *.c`,
		`find /d -name '*.c' | xargs -n1 rm`:               `/d *.c`,
		`find /d | while read -r f; do rm "$f"; done`:      `/d`,
		`grep -rl x /d | xargs sed -i s/x/y/`:              `/w/x, /d`,
		`rm /d/**/*.o`:                                     `/d/ *.o`,
		`dirs=(/d/a /d/b); rm -r "${dirs[@]}"`:             `/d/a, /d/b`,
		`wipeout() { rm -r "$1"; }; wipeout /d/a`:          `/d/a`,
		`chmod 700 /d; chmod -R -w /e`:                     `/d/?, /e/`,
		`rsync -a --remove-source-files /d/a host:`:        `/d/a`,
		`git -C /d clean -fdx; git -C /e reset --hard @~1`: `/d/, /e/`,
		`git -C /d commit -am x`:                           ``,
		`rm /proc/1/x /dev/sda`:                            ``,
	} {
		call := Call{Dir: "/w", Script: script}
		call.Env = call.Variables([]string{"DATA=/data", "SECRET=s"})
		_, targets := call.Read("/h")
		var got []string
		for _, target := range targets {
			got = append(got, show(target))
		}
		if strings.Join(got, ", ") != want || call.Env["SECRET"] != "" {
			t.Errorf("%s has the targets %q and the variables %q, want %s", script, got, call.Env, want)
		}
	}
}
