package search

import (
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/testing/world"
)

func TestGrepGivesEachDistinctLineOnce(t *testing.T) {
	w := begin(t, `git init -q; echo word >.git/description; mkdir src; echo word >~/elsewhere
		printf 'word one\nword one\nword two\n' >src/a; printf 'word\0' >binary; printf '\xef\xbb\xbfWord dos\r\nword last' >b`)
	w.Snapshot(w.Home)
	after(w, `:`)
	moved := after(w, `printf 'first\nword two\nword one\n' >src/a`)
	newest := after(w, `printf 'word two\nword three\n' >src/a`)

	greps(w, words("word"), "src/a:3:word one "+moved+" true",
		"b:2:word last "+newest+" false", "src/a:1:word two "+newest+" false", "src/a:2:word three "+newest+" false")
	greps(w, words("-i", "^word dos$"), "b:1:Word dos "+newest+" false")
	greps(w.In("src"), words("last|three", "--", "../b"), "b:2:word last "+newest+" false")
	greps(w, words("word", "--", ".git/description"), ".git/description:1:word "+newest+" false")

	// Gone is against the disk, whatever the line's ending or place is there.
	w.Sh(`printf 'new\r\nword one\r\nword two\r\n' >src/a; rm b; mkfifo b`)
	greps(w, words("--gone", "word"), "b:2:word last "+newest+" true", "src/a:2:word three "+newest+" true")
}

func TestGrepReadsWhatWasStored(t *testing.T) {
	// A file of this size is read from the disk for as long as it is untouched.
	w := begin(t, `(seq 5000; echo word a) >file; truncate -s 1G sparse; seq 5000 | dd of=sparse conv=notrunc; printf '\nword far\n' >>sparse; sleep 0.05`)
	id := w.Snapshot().ID
	greps(w, words("word"), "file:5001:word a "+id+" false", "sparse:5002:word far "+id+" false")
	w.Sh(`cp -p file ~/was; printf b | dd of=file bs=1 seek=$(($(stat -c %s file) - 2)) conv=notrunc; touch -r ~/was file`)
	greps(w, words("word", "--", "file"), "file:5001:word a "+id+" true")
}

func TestSecretsAreNamedButNotShown(t *testing.T) {
	w := begin(t, `mkdir .aws; echo KEY=hush1 >.env; echo hush2 >.aws/any; echo KEY=open >.env.example
		printf -- '-----BEGIN PRIVATE KEY-----\nhush3\n' >notes; cp .env copy
		echo token = ghp_hush45678901234567890 >settings.py; mkdir ~/.tool; echo hush5 >~/.tool/auth.json`)
	w.Run("snapshot", "--backend", "copy", w.Work, w.Home)
	w.Run("grep", "hush", "--", w.Path("~/.tool")).Says("auth.json:1").Omits("hush")
	w.Run("grep", "hush|open").Says(".env:1", ".aws/any:1", "notes:2", "copy:1", "--secrets", "KEY=open", "token = ghp_[masked]").Omits("hush")
	w.Run("grep", "--json", "hush").Says(`"secret":true`).Omits("hush")
	w.Run("grep", "--secrets", "hush").Says("KEY=hush1", "hush2", "hush3", "ghp_hush4")
}

func TestARenamedSecretStaysHidden(t *testing.T) {
	w := begin(t, `echo KEY=hush1 >.env; printf 'hush\0' >cert.p12; printf 'open\0' >picture`)
	w.Snapshot()
	after(w, `mv .env plain; mv cert.p12 first; mv picture image`)
	after(w, `echo KEY=hush2 >>plain; echo more >>first`)
	after(w, `mv first second`)
	w.Run("grep", "--all", "hush").Says("plain:1", "plain:2").Omits("hush")
	for _, name := range words("first", "second") {
		w.Run("log", "-p", name).Says("may hold a secret").Omits("GIT binary patch")
	}
	w.Run("log", "-p", "--secrets", "second").Says("GIT binary patch")
	w.Run("log", "-p", "image").Says("GIT binary patch")
}

func TestUncoveredPathsAreReported(t *testing.T) {
	w := begin(t, `mkdir cache; echo word | tee cache/file shut; chmod 0 shut`)
	w.Configure(`exclude = ["cache"]`)
	w.Try("snapshot")
	w.Run("grep", "word", "--", "cache/file").Says("not searched: ~/proj/cache (excluded)")
	w.Run("grep", "word").Says("not searched: ~/proj/shut (unreadable)")
	w.Run("find", "cach").Says("Matches, but is in no snapshot: ~/proj/cache")
	if got := ask(w, "find", "file").Uncovered; got.Reason(w.Path("cache")) != "excluded" {
		t.Errorf("find has %v as uncovered", got)
	}
}

// damage changes a byte of some text that a pack holds uncompressed.
func damage(w *world.World, text string) {
	w.Sh(`hit=$(grep -Hboa "$2" "$1"/sealed/store/packs/*); pack=${hit%%:*}; at=${hit#*:}
		printf '#' | dd of="$pack" bs=1 seek="${at%%:*}" conv=notrunc`, w.Store, text)
}

func TestDamageIsReportedAndTheRestIsSearched(t *testing.T) {
	w := begin(t, `mkdir dir; echo word >dir/inside-name; echo word >sound; echo word-in-rot >rotten
		(echo word-in-large; head -c 9000 /dev/urandom | tr -d '\0') >large; sleep 0.05`).With("SNAPGUARD_BACKEND=copy")
	w.Run("snapshot")
	for _, text := range words("inside-name", "word-in-rot", "word-in-large") {
		damage(w, text)
	}
	grep := world.Decode[answer](w.Try("grep", "--json", "^word$").Exits(3).Says("incomplete", "snapguard verify"))
	check(w, grep.Matches, func(r row) string { return short(w, r) }, words("sound"))
	if len(grep.Damaged) != 3 || !grep.Damaged.Has(w.Path("dir")) || !grep.Damaged.Has(w.Path("rotten")) || !grep.Damaged.Has(w.Path("large")) {
		t.Errorf("grep has %v as damaged", grep.Damaged)
	}
	w.Try("find", "inside").Exits(3).Says("as far as the store can be read", "~/proj/dir")
	w.Try("du").Exits(3).Says("~/proj/dir")
	w.Try("log", "inside-name").Exits(1).Says("incomplete")
	w.Try("ls", "latest", "dir").Exits(1).Says("damaged")
}

func TestDuSumsUpVersionsAndSmallFiles(t *testing.T) {
	w := begin(t, `random() { head -c "$1" /dev/urandom >"$2"; }; mkdir -p deps/{a,b}; random 100000 big; random 60000 busy
		for i in {1..40}; do random 1000 deps/a/$i; random 1000 deps/b/$i; done; sleep 0.05`)
	w.Snapshot()
	after(w, `rm big; head -c 60000 /dev/urandom >busy`)
	shares := ask(w, "du").Paths
	check(w, shares[:2], func(r row) string { return short(w, r) }, words("busy", "big"))
	if busy, big := shares[0], shares[1]; busy.Deleted || !big.Deleted || busy.Stored/1000 != 120 || big.Stored/1000 != 100 {
		t.Errorf("the largest are %+v and %+v", busy, big)
	}
	if len(shares) != 4 || shares[2].Files != 40 || shares[3].Files != 40 || !strings.HasPrefix(short(w, shares[2]), "deps/") {
		t.Errorf("the small files are in %+v", shares[2:])
	}
	check(w, ask(w, "du", "big").Paths, func(r row) string { return short(w, r) }, words("big"))
}

// Status gives shares only of what is copied, so this is not left to the filesystem.
func TestStatusCountsTheFilesOfADirectorysShare(t *testing.T) {
	w := begin(t, `head -c 200000 /dev/urandom >big; mkdir -p deps/{a,b}
		for f in deps/{a,b}/{1..40}; do head -c 1000 /dev/urandom >$f; done; sleep 0.05`).With("SNAPGUARD_BACKEND=copy")
	w.Sh(`snapguard snapshot`)
	w.Run("status", "--full").Says("in 40 files)")
}

func TestDuCountsSharedDataOnceAndStatusAgrees(t *testing.T) {
	w := begin(t, `head -c 100000 /dev/urandom >old; head -c 50000 /dev/urandom >gone`).With("SNAPGUARD_BACKEND=copy")
	w.Sh(`snapguard snapshot; mv old renamed; rm gone; snapguard snapshot`)
	check(w, ask(w, "du").Paths, func(r row) string { return short(w, r) }, words("renamed", "gone"))
	status := world.Decode[struct{ Roots []struct{ Largest []row } }](w.Run("status", "--json"))
	check(w, status.Roots[0].Largest, func(r row) string { return short(w, r) }, words("renamed", "gone"))
}
