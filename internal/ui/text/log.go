package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/internal/ui/report"
	"github.com/snapguard/snapguard/snap"
)

// Log is the page of the log command. idWidth is the length of the store's ids.
func (p Page) Log(log *history.Log, idWidth int) string {
	var out lines
	out.WriteString(p.logTitle(log, "--all"))
	for _, v := range log.Versions {
		out.WriteString(p.logVersion(log.Path, v, idWidth))
	}
	return out.String() + p.logHints(log)
}

// PatchIsDamaged stands in a log for the rest of a patch that cannot be read.
const PatchIsDamaged = "# The rest of this patch is left out: stored data is missing or damaged.\n"

// LogPatches writes the page of log -p. writePatch writes a version's patch to w.
func (p Page) LogPatches(w io.Writer, log *history.Log, writePatch func(history.Version) error) error {
	fmt.Fprint(w, p.logTitle(log, "-p", "--all"))
	for _, v := range log.Versions {
		fmt.Fprint(w, "\n", p.logVersion(log.Path, v, 0))
		if v.Step != nil && v.Step.Tool != "" && v.Step.Prompt != "" {
			fmt.Fprintln(w, p.promptLine("        ", v.Step.Prompt))
		}
		if err := writePatch(v); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, p.logHints(log))
	return err
}

func (p Page) logTitle(log *history.Log, flagsForAll ...string) string {
	var out lines
	out.addf("Versions of %s, oldest first:", p.path(log.Path))
	if log.Cut {
		out.addf("  Older ones: %s", p.command("log").Words(flagsForAll...).Paths(log.Path))
	}
	return out.String()
}

func (p Page) logVersion(path string, v history.Version, idWidth int) string {
	var out lines
	id, when := "now", ""
	if v.Snapshot != nil {
		id, when = string(v.Snapshot.ID), textfmt.Clock(v.Snapshot.Time, p.Now)
	}
	out.addf("  %s  %-16s  %s", p.Style.Bold(textfmt.Pad(id, idWidth)), when, describeVersion(path, v))
	switch {
	case v.Step != nil && v.Step.Tool != "":
		out.add(p.clip("        during step " + string(v.Step.From.ID) + "  " + report.Call(v.Step.Step)))
	case v.Session != nil:
		out.add(p.clip("        during session " + string(v.Session.ID) + "  " + textfmt.Command(v.Session.Command)))
	}
	return out.String()
}

func (p Page) logHints(log *history.Log) string {
	offered := versionToOffer(log.Versions)
	if offered == nil {
		return ""
	}
	var out lines
	out.add("")
	if offered.Entry.Kind == snap.File {
		out.addf("  See it: %s", p.command("show").ID(offered.Snapshot.ID).Paths(log.Path))
	}
	out.addf("  Bring it back: %s", p.command("restore").ID(offered.Snapshot.ID).Paths(log.Path))
	return out.String()
}

// versionToOffer returns the newest version that can be restored. It is the
// present one only if there is no other.
func versionToOffer(versions []history.Version) *history.Version {
	var offered *history.Version
	for i, v := range versions {
		canBeRestored := v.Snapshot != nil && v.Entry.Present()
		isPresentOne := i == len(versions)-1
		if canBeRestored && (offered == nil || !isPresentOne) {
			offered = &versions[i]
		}
	}
	return offered
}

func describeVersion(path string, v history.Version) string {
	if v.Entry.Gap != 0 {
		return "not covered (" + v.Entry.Gap.String() + ")"
	}
	var words []string
	switch {
	case len(v.Changes) == 0:
		words = append(words, "first seen")
	case len(v.Changes) == 1 && v.Changes[0].Path == path:
		words = append(words, string(v.Changes[0].Type))
		detail := report.Detail(&v.Changes[0])
		if detail != "" {
			words = append(words, detail)
		}
	default:
		inside := report.Changes{Diff: snap.Diff{Changes: v.Changes}, Roots: []string{path}, Flags: new(risks.Result)}
		words = append(words, inside.Brief())
	}
	if v.Entry.Kind == snap.File {
		words = append(words, textfmt.Size(v.Entry.Size))
	}
	if v.Snapshot != nil && history.IsSafety(v.Snapshot) {
		words = append(words, savedBefore(v.Snapshot))
	}
	return strings.Join(words, ", ")
}
