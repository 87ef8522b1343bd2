package setup

import (
	"bytes"
	"testing"

	"github.com/snapguard/snapguard/internal/env"
)

func TestABlockWithoutBothMarksIsRefused(t *testing.T) {
	for _, file := range []string{beginMark + "\nmine\n", "mine\n" + endMark, beginMark + "\nmine\n" + beginMark + "\n" + endMark, "m\x00i\x00"} {
		if got, err := withBlock([]byte(file), "", ""); err == nil {
			t.Errorf("%q became %q", file, got)
		}
	}
}

func TestTheUsersLinesInAChangedBlockBecomeComments(t *testing.T) {
	p := &Plan{Options: Options{Env: &env.Env{Home: "/h"}, Program: "/bin/snapguard"}}
	for _, sh := range shells {
		written := p.lines(sh.files[0], []string{"claude", "pi"})
		changed, err := withBlock(nil, p.lines(sh.files[0], []string{"claude"})+"export MINE=1\n", "")
		if err != nil {
			t.Fatal(err)
		}
		for _, known := range []string{written, ""} {
			if got, err := withBlock(changed, "", known); err != nil || string(got) != "# export MINE=1\n" {
				t.Errorf("%s: got %q, %v", sh.name, got, err)
			}
		}
	}
}

// A file that had no block is as it was once the block has been added, rewritten and cut out.
func FuzzBlock(f *testing.F) {
	for _, file := range []string{"", "a", "a\r\n", byteOrderMark, "a\n" + beginMark + "\r\nb\n" + endMark + "\nc"} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		first, err := withBlock(file, "one\n", "")
		if err != nil {
			return
		}
		second, err := withBlock(first, "two\n", "one\n")
		if err != nil {
			t.Fatal(err)
		}
		bare, err := withBlock(second, "", "two\n")
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Contains(file, []byte(beginMark)) && !bytes.Equal(bare, file) && string(bare) != string(file)+"\n" {
			t.Errorf("%q became %q", file, bare)
		}
		if old, ok := newOriginal(file, bare).from(bare); !ok || !bytes.Equal(old, file) {
			t.Errorf("%q came back as %q", file, old)
		}
	})
}

// No ledger that is accepted makes a removal panic.
func FuzzLedger(f *testing.F) {
	f.Add([]byte(`{"entries":[{"kind":"shell","dir":"/h","written":{},"originals":{"/h/f":{"bare_sha256":"` + checksum([]byte("bare")) + `","existed":true,"head":2,"tail":2}}}]}`))
	f.Fuzz(func(_ *testing.T, data []byte) {
		var l ledger
		if l.decode(data) != nil {
			return
		}
		for _, e := range l.Entries {
			l.claim(e.key).Written["f"] = ""
			for _, o := range e.Originals {
				o.from([]byte("bare"))
			}
		}
	})
}
