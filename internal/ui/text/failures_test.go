package text

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/snapguard/snapguard/internal/capture"
	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

// inspect visits the syntax of a package, without its tests.
func inspect(t *testing.T, dir string, visit func(ast.Node)) {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	testenv.Must(t, err)
	if len(names) == 0 {
		t.Fatalf("there is no package in %s", dir)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		testenv.Must(t, err)
		for node := range ast.Preorder(file) {
			visit(node)
		}
	}
}

// typeName returns "T" for T and *T, and "pkg.T" for *pkg.T.
func typeName(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.StarExpr:
		return typeName(e.X)
	case *ast.SelectorExpr:
		return typeName(e.X) + "." + e.Sel.Name
	case *ast.Ident:
		return e.Name
	}
	return ""
}

func TestEveryErrorTypeHasWording(t *testing.T) {
	worded := map[string]bool{}
	inspect(t, ".", func(node ast.Node) {
		if clause, ok := node.(*ast.CaseClause); ok {
			for _, expr := range clause.List {
				worded[typeName(expr)] = true
			}
		}
	})
	found := 0
	for _, pkg := range []string{"repo", "history", "upkeep", "capture", "doctor", "revert"} {
		inspect(t, "../../"+pkg, func(node ast.Node) {
			method, ok := node.(*ast.FuncDecl)
			if !ok || method.Recv == nil || method.Name.Name != "Error" {
				return
			}
			found++
			name := typeName(method.Recv.List[0].Type)
			if ast.IsExported(name) && !worded[pkg+"."+name] {
				t.Errorf("%s.%s has no wording", pkg, name)
			}
		})
	}
	if found == 0 {
		t.Error("no error type was found")
	}
}

func TestExplain(t *testing.T) {
	page := Page{Home: "/home/u", Store: "/home/u/store"}
	noID := &history.NoIDError{Prefix: "kq", OfSession: true}
	const noIDWords = "no session in the store ~/store has the id kq; snapguard list shows the ids"
	for name, c := range map[string]struct {
		err  error
		want Failure
	}{
		"typed":   {noID, Failure{NotFound, noIDWords}},
		"wrapped": {fmt.Errorf("a: %w", fmt.Errorf("b: %w; c", noID)), Failure{NotFound, "a: b: " + noIDWords + "; c"}},
		"joined": {
			errors.Join(errors.New("plain"), &repo.UnverifiedLossError{}, noID),
			Failure{Damaged, "plain\nsome records in the store are damaged, so nothing is deleted; run snapguard verify\n" + noIDWords},
		},
		"a cause in a warning": {
			&capture.BadRootError{Err: &capture.MissingDirError{Path: "/home/u/x"}},
			Failure{Failed, "a place in the configuration is not protected: ~/x does not exist; snapguard list shows what can be restored"},
		},
		"a type before its cause": {
			&upkeep.UnknownSessionsError{Err: syscall.ENOSPC},
			Failure{BadStore, "cannot tell which sessions are running, so no snapshot is dropped: no space left on device"},
		},
		"explained already": {fmt.Errorf("a: %w", Fail(Usage, errors.New("b"))), Failure{Usage, "a: b"}},
		"damage":            {snap.ErrDamaged, Failure{Damaged, snap.ErrDamaged.Error() + "\n  See what is affected with: snapguard verify"}},
		"interrupted":       {fmt.Errorf("a: %w", context.Canceled), Failure{Interrupted, "interrupted; run the same command again to finish"}},
		"unknown":           {errors.New("100%"), Failure{Failed, "100%"}},
	} {
		if got := page.Explain(c.err); *got != c.want {
			t.Errorf("%s: got %s %q, want %s %q", name, got.Code, got.Message, c.want.Code, c.want.Message)
		}
	}
}

func TestWhatIsNotFoundNamesTheStore(t *testing.T) {
	page := Page{Store: "/the/store"}
	scope := history.Location{Dir: "/w", Workspace: "/w"}.Scope()
	for _, err := range []error{
		&history.NoSnapshotError{Scope: scope},
		&history.NoSessionError{Scope: scope},
		&history.NoLabelError{Label: "x"},
		&history.NoIDError{Prefix: "kq"},
		&history.NoIDError{Prefix: "kq", OfSession: true},
	} {
		if message := page.Explain(err).Message; !strings.Contains(message, page.Store) {
			t.Errorf("the store is not named in %q", message)
		}
	}
}

func TestEveryFindingAndFixHasWording(t *testing.T) {
	for kind := range doctor.Kinds {
		if (Page{}).findingMessage(doctor.Finding{Kind: kind, Backend: snap.Copy, Err: syscall.EIO}) == "" {
			t.Errorf("kind %d has no wording", kind)
		}
	}
	for action := doctor.NoAction + 1; action < doctor.Actions; action++ {
		command, cost := Page{}.fix(doctor.Finding{Fix: doctor.Fix{Action: action, Subject: "/x"}})
		if command == "" || cost == "" {
			t.Errorf("action %d has the command %q and the cost %q", action, command, cost)
		}
	}
}
