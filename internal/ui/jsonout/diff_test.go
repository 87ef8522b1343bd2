package jsonout

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/snap"
)

func TestDiffListsEveryPathExactly(t *testing.T) {
	file, absent := &snap.Entry{Kind: snap.File, Size: 1}, &snap.Entry{}
	diff := snap.Diff{Changes: []snap.Change{
		{Path: "/w/.env", Type: snap.Deleted, Before: file, After: absent},
		{Path: "/w/\xfe", Type: snap.Added, Before: absent, After: file, OldPath: "/w/\xff"},
	}}
	changes := &report.Changes{Diff: diff, Flags: risks.Check(t.Context(), risks.Input{Diff: diff, Workspace: "/w"}, nil)}
	var out strings.Builder
	compared := &history.Comparison{Diff: diff, Span: history.Span{From: &snap.Snapshot{ID: "kqzt"}}}
	if err := Diff(&out, text.Diff{Comparison: compared, Changes: changes}, nil); err != nil {
		t.Fatal(err)
	}
	var got struct {
		From, To string
		Changes  []changeObject
	}
	err := json.Unmarshal([]byte(out.String()), &got)
	if err != nil || got.From != "kqzt" || got.To != "now" || len(got.Changes) != 2 || strings.Contains(out.String(), "null") {
		t.Fatalf("%v: %s", err, &out)
	}
	secret, renamed := got.Changes[0], got.Changes[1]
	if secret.Base64 != nil || len(secret.Flags) == 0 {
		t.Errorf("want .env flagged, and with no base64: %s", &out)
	}
	if string(renamed.Base64) != "/w/\xfe" || string(renamed.OldPathBase64) != "/w/\xff" {
		t.Errorf("want the exact bytes of both names: %s", &out)
	}
}
