package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/doctor"
	"github.com/snapguard/snapguard/internal/setup"
	"github.com/snapguard/snapguard/internal/ui/text"
	"github.com/snapguard/snapguard/internal/version"
	"github.com/snapguard/snapguard/snap"
)

type doctorObject struct {
	Healthy  bool            `json:"healthy"`
	Findings []findingObject `json:"findings"`
	Verdict  judgedObject    `json:"verdict"`
}

type findingObject struct {
	Check doctor.Check `json:"check"`
	Level doctor.Level `json:"level"`
	// The path is left out of a finding that concerns no one root.
	*pathFields
	Backend snap.BackendName `json:"backend,omitempty"`
	Message string           `json:"message"`
	Fix     string           `json:"fix,omitempty"`
	Cost    string           `json:"cost,omitempty"`
}

// Doctor writes what doctor found.
func Doctor(w io.Writer, findings []text.Finding, healthy bool) error {
	return write(w, newDoctor(findings, healthy))
}

func newDoctor(findings []text.Finding, healthy bool) doctorObject {
	return doctorObject{Healthy: healthy, Findings: listOf(findings, newFinding), Verdict: newVerdict(text.FactsOf(findings))}
}

func newFinding(f text.Finding) findingObject {
	object := findingObject{Check: f.Check, Level: f.Level, Backend: f.Backend, Message: f.Message, Fix: f.Fix, Cost: f.Cost}
	if f.Path != "" {
		object.pathFields = new(newPath(f.Path))
	}
	return object
}

type hooksObject struct {
	Agent  string       `json:"agent"`
	DryRun bool         `json:"dry_run"`
	Edited []pathFields `json:"edited"`
}

// Hooks writes which of an agent's files hooks install or hooks uninstall edited.
func Hooks(w io.Writer, agent string, edited []string, dryRun bool) error {
	return write(w, hooksObject{Agent: agent, DryRun: dryRun, Edited: listOf(edited, newPath)})
}

type serviceObject struct {
	Unit      string `json:"unit"`
	Path      string `json:"path"`
	Installed bool   `json:"installed"`
	Binary    string `json:"binary,omitempty"`
}

// ServiceInstalled writes the unit that now runs the daemon.
func ServiceInstalled(w io.Writer, unit, unitFile, binary string) error {
	return write(w, serviceObject{Unit: unit, Path: unitFile, Installed: true, Binary: binary})
}

// ServiceUninstalled writes the unit that is no longer there.
func ServiceUninstalled(w io.Writer, unit, unitFile string) error {
	return write(w, serviceObject{Unit: unit, Path: unitFile})
}

type buildObject struct {
	Version     string `json:"version"`
	Commit      string `json:"commit,omitempty"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	Btrfs       bool   `json:"btrfs"`
	StoreFormat int    `json:"store_format"`
}

// Version writes what this build is, and the latest store format that it writes.
func Version(w io.Writer, b version.Build, storeFormat int) error {
	return write(w, buildObject{Version: b.Version, Commit: b.Commit, Go: b.Go, Platform: b.Platform, Btrfs: b.Btrfs, StoreFormat: storeFormat})
}

type setupObject struct {
	DryRun bool              `json:"dry_run"`
	Remove bool              `json:"remove"`
	Parts  []setupPartObject `json:"parts"`
	// These are left out of a dry run and of a removal.
	Doctor       *doctorObject `json:"doctor,omitempty"`
	VaultCommand string        `json:"vault_command,omitempty"`
}

type setupPartObject struct {
	Kind     setup.Kind   `json:"kind"`
	Name     string       `json:"name"`
	State    setup.State  `json:"state"`
	Paths    []pathFields `json:"paths"`
	Snapshot snap.ID      `json:"snapshot,omitempty"`
	Message  string       `json:"message"`
}

// Setup writes what setup did or, in a dry run, would do. facts is nil if doctor has not run.
func Setup(w io.Writer, page text.Page, plan *setup.Plan, dryRun bool, facts *text.SetupFacts) error {
	object := setupObject{DryRun: dryRun, Remove: plan.Removal}
	object.Parts = listOf(plan.Parts, func(part *setup.Part) setupPartObject {
		object := setupPartObject{
			Kind: part.Kind, Name: part.Name, State: part.State, Paths: listOf(part.Paths, newPath), Message: page.PartMessage(part, plan.Removal),
		}
		if part.Taken != nil {
			object.Snapshot = part.Taken.Snapshot.ID
		}
		return object
	})
	if facts != nil {
		object.Doctor, object.VaultCommand = new(newDoctor(facts.Findings, facts.Healthy)), page.VaultCommand(plan.Program, *facts)
	}
	return write(w, object)
}
