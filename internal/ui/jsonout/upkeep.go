package jsonout

import (
	"io"

	"github.com/snapguard/snapguard/internal/repo"
	"github.com/snapguard/snapguard/internal/setup"
	"github.com/snapguard/snapguard/internal/upkeep"
	"github.com/snapguard/snapguard/snap"
)

type pinObject struct {
	Snapshots []briefSnapshot `json:"snapshots"`
}

// Pinned writes the snapshots that have just been pinned, or unpinned.
func Pinned(w io.Writer, snapshots []snap.Snapshot) error {
	return write(w, pinObject{Snapshots: listOf(snapshots, newBriefSnapshot)})
}

type dropObject struct {
	DryRun  bool            `json:"dry_run"`
	Dropped []briefSnapshot `json:"dropped"`
	Kept    int             `json:"kept"`
	Freed   int64           `json:"freed_bytes"`
	ForRoom int             `json:"dropped_for_space"`
}

// Dropped writes what prune or delete did or, in a dry run, would do.
func Dropped(w io.Writer, d *upkeep.Drop, dryRun bool) error {
	return write(w, dropObject{
		DryRun: dryRun, Dropped: listOf(d.Snapshots, newBriefSnapshot), Kept: d.Kept, Freed: d.Frees + d.Repacked, ForRoom: d.ForRoom,
	})
}

type purgeObject struct {
	pathFields
	DryRun    bool             `json:"dry_run"`
	Removed   bool             `json:"removed"`
	Snapshots int              `json:"snapshots"`
	Bytes     int64            `json:"bytes"`
	Stranded  []strandedObject `json:"stranded"`
}

type strandedObject struct {
	Kind setup.Kind `json:"kind"`
	Name string     `json:"name"`
}

// Purged writes what purge did to the store in storeDir or, in a dry run, would do.
func Purged(w io.Writer, storeDir string, plan *upkeep.Purge, stranded []*setup.Part, dryRun bool) error {
	return write(w, purgeObject{
		pathFields: newPath(storeDir), DryRun: dryRun, Removed: plan.Exists && !dryRun, Snapshots: plan.Snapshots, Bytes: plan.Bytes,
		Stranded: listOf(stranded, func(part *setup.Part) strandedObject { return strandedObject{part.Kind, part.Name} }),
	})
}

type verdictObject struct {
	Sound       bool             `json:"sound"`
	Snapshots   int              `json:"snapshots"`
	Bytes       int64            `json:"bytes"`
	Clones      int              `json:"unchecked_clones"`
	Native      int              `json:"unchecked_native"`
	Mended      []repo.Mend      `json:"mended"`
	LostRecords int              `json:"lost_records"`
	Damaged     []damageObject   `json:"damaged"`
	Salvaged    []snapshotObject `json:"salvaged"`
}

type damageObject struct {
	briefSnapshot
	Paths []pathFields `json:"paths"`
	More  bool         `json:"more_paths,omitempty"`
}

// Verdict writes what verify found.
func Verdict(w io.Writer, v *repo.Verdict) error {
	return write(w, verdictObject{
		Sound: v.Sound(), Snapshots: v.Snapshots, Bytes: v.Bytes, Clones: v.Clones, Native: v.Native,
		Mended: append([]repo.Mend{}, v.Mended...), LostRecords: v.LostRecords, Damaged: listOf(v.Damaged, newDamage),
		Salvaged: listOf(v.Salvaged, newSalvaged),
	})
}

func newDamage(d repo.Damage) damageObject {
	return damageObject{briefSnapshot: newBriefSnapshot(d.Snapshot), Paths: listOf(d.Paths, newPath), More: d.More}
}

func newSalvaged(s snap.Snapshot) snapshotObject {
	object := newSnapshot(&s)
	object.Uncovered = []gapObject{}
	return object
}
