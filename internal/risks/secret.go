package risks

import (
	"bytes"
	"path"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

var (
	templates = glob.NewList("*.example *.sample *.template *.tmpl *.dist *.defaults *.schema example.env sample.env *.pub")
	// routineFiles are what ssh, gpg and the like rewrite beside their secrets in ordinary use.
	routineFiles = glob.NewList("known_hosts* random_seed trustdb.gpg *.lock .#lk* *~ .buildNodeID .token_seed* state.yml")
	// tokenFiles are the names under which programs keep what a login gave them.
	tokenFiles  = glob.NewList("*token* *credential* *creds* *secret* *oauth* auth.* *[-_.]auth.*")
	routineDirs = glob.NewList("cache http-cache buildx cli-plugins desktop")
)

// isTemplate reports whether a name like a secret's is meant to be shared.
func isTemplate(name string) bool { return templates.Matches(name) }

// mayHoldTokens goes by the name, for a file in one of home's hidden directories.
// That does not hold in a project there.
func (f *file) mayHoldTokens() bool { return f.dir.root == f.home && isTokenFile(f.Path, f.home) }

func isTokenFile(file, home string) bool {
	return strings.HasPrefix(file, home+"/.") && tokenFiles.Matches(strings.ToLower(path.Base(file)))
}

// HoldsKey reports whether content, under whatever name, holds a private key.
func HoldsKey(content []byte) bool {
	for line := range bytes.Lines(content) {
		if bytes.Contains(line, []byte("-----BEGIN ")) && bytes.Contains(line, []byte("PRIVATE KEY")) {
			return true
		}
	}
	return false
}

// isSecret sorts out, from the paths named like secrets, those that are none.
func (f *file) isSecret() bool {
	if isTemplate(f.name) || routineFiles.Matches(f.name) {
		return false
	}
	for p := f.dir; len(p.inherited) > 0 && p.parent != nil; p = p.parent {
		if routineDirs.Matches(p.path[strings.LastIndexByte(p.path, '/')+1:]) {
			return false
		}
	}
	if strings.HasSuffix(f.name, ".pem") {
		text := f.oldText(maxRead)
		return !strings.Contains(text, "-----BEGIN ") || HoldsKey([]byte(text))
	}
	return true
}

func secretLost(f *file) string {
	held := f.Before.Kind == snap.File || f.Before.Kind == snap.Symlink
	switch {
	case !held || f.Type == snap.Metadata || f.Type == snap.Deleted && isPlaceholder(f.Before) || !f.isSecret():
		return ""
	case f.moved[f.Path] != "":
		return "held secrets, which were moved"
	case f.Type == snap.Deleted:
		return "held secrets, which are gone"
	}
	return "holds secrets, and was changed"
}

func exposed(f *file) string {
	const readableByOthers = 0o044
	same := f.Before.Kind == f.After.Kind && (f.After.Kind == snap.File || f.After.Kind == snap.Dir)
	return when(same && f.gained(readableByOthers) && f.isSecret(), "a secret that others can now read")
}

// locksOut gives a reason for a change to home, ~/.ssh or the list of keys in it,
// after which sshd takes none of those keys.
func locksOut(f *file) string {
	const refuses, writableByOthers = "sshd will refuse your key: ", 0o022
	isList := strings.HasPrefix(f.name, "authorized_keys")
	needed := uint32(0o100)
	if isList {
		needed = 0o400
	}
	switch {
	case f.Type == snap.Deleted:
		return when(isList && f.dir.gone == f.dir.path, refuses+"the list of keys is gone")
	case f.After.Kind == snap.Symlink:
		return when(!isList && f.Before.Kind == snap.Dir, "decides who can log in as you")
	case f.Type == snap.Added && !f.far.after.has(f.home+"/.ssh/authorized_keys"):
		return ""
	case f.gained(writableByOthers):
		return refuses + "others can write to this"
	case f.Before.Mode&^f.After.Mode&needed != 0:
		return refuses + "it cannot read this"
	}
	return when(f.Type != snap.Added && f.After.UID != f.Before.UID && f.After.UID != 0, refuses+"this has another owner")
}
