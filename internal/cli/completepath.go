package cli

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/paths"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

// completionPatience is how long a press of Tab may look through history.
const completionPatience = 5 * time.Second

// completePath offers the deleted names in a directory, with those on disk. If there
// are no deleted ones, the shell completes by itself.
func (a *app) completePath(ctx context.Context, prefix string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	h := a.historyForCompletion(ctx)
	if h == nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	defer h.Close()
	typedDir, begun := filepath.Split(prefix)
	scope, err := a.scope(h, absolute(typedDir, a.where.dir, a.where.home)+"/")
	if err != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	dir := scope.Paths[0]
	var words []string
	for _, name := range deletedNames(ctx, h, dir, begun) {
		if text.IsPlainName(name) {
			words = append(words, cobra.CompletionWithDesc(typedDir+name, text.DeletedCompletion))
		}
	}
	if len(words) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	onDisk, _ := os.ReadDir(dir) // The directory may be deleted too.
	for _, entry := range onDisk {
		if strings.HasPrefix(entry.Name(), begun) && text.IsPlainName(entry.Name()) {
			words = append(words, typedDir+withSlash(entry.Name(), entry.IsDir()))
		}
	}
	leadsOn := func(word string) bool { return strings.HasSuffix(word, "/") || strings.Contains(word, "/\t") }
	if slices.ContainsFunc(words, leadsOn) {
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// deletedNames returns the names that begin so, which a snapshot has in dir and the disk has not.
func deletedNames(ctx context.Context, h *history.History, dir, begun string) (names []string) {
	var mu sync.Mutex // The walk visits in parallel.
	// If it fails, what it has found so far is offered.
	_, _ = search.Walk(ctx, h, []string{dir}, func(path string, versions []search.Version) error {
		if path == dir {
			return nil
		}
		if name := filepath.Base(path); strings.HasPrefix(name, begun) && !paths.MayExist(path) {
			mu.Lock()
			defer mu.Unlock()
			names = append(names, withSlash(name, versions[0].Kind == snap.Dir))
		}
		return fs.SkipDir
	})
	slices.Sort(names)
	return names
}

func withSlash(name string, isDir bool) string {
	if isDir {
		return name + "/"
	}
	return name
}
