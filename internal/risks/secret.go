package risks

import (
	"bytes"
	"strings"

	"github.com/snapguard/snapguard/internal/glob"
	"github.com/snapguard/snapguard/snap"
)

var (
	templates = glob.NewList("*.example *.sample *.template *.tmpl *.dist *.defaults *.schema example.env sample.env *.pub")
	// routineFiles are what ssh, gpg and the like rewrite beside their secrets in ordinary use.
	routineFiles = glob.NewList("known_hosts* random_seed trustdb.gpg *.lock .#lk* *~ .buildNodeID .token_seed* state.yml")
	routineDirs  = glob.NewList("cache http-cache buildx cli-plugins desktop")
)

// isTemplate reports whether a name like a secret's is meant to be shared.
func isTemplate(name string) bool { return templates.Matches(name) }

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
	case !held || f.Type == snap.Metadata || !f.isSecret():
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
