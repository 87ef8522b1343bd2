package jsonout

import (
	"io"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/snap"
)

type logObject struct {
	pathFields
	Versions []versionObject `json:"versions"`
}

type versionObject struct {
	ID      snap.ID         `json:"id"`
	Time    time.Time       `json:"time,omitzero"`
	Change  snap.ChangeType `json:"change,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Size    *int64          `json:"size,omitempty"`
	Reason  snap.Reason     `json:"reason,omitempty"`
	Session snap.ID         `json:"session,omitempty"`
	Step    *stepObject     `json:"step,omitempty"`
	// Command is that which made a safety snapshot.
	Command []string `json:"command,omitempty"`
}

// Log writes the versions of a path.
func Log(w io.Writer, log *history.Log) error {
	versions := listOf(log.Versions, func(v history.Version) versionObject { return newVersion(log.Path, v) })
	return write(w, logObject{pathFields: newPath(log.Path), Versions: versions})
}

type patchedVersionObject struct {
	versionObject
	Patch       string `json:"patch"`
	PatchBase64 []byte `json:"patch_base64,omitempty"`
}

// LogPatches is Log with each version's patch.
func LogPatches(w io.Writer, log *history.Log, patchOf func(history.Version) (string, error)) error {
	return writeWithList(w, newPath(log.Path), "versions", slices.Values(log.Versions), func(v history.Version) (patchedVersionObject, error) {
		patch, err := patchOf(v)
		return patchedVersionObject{versionObject: newVersion(log.Path, v), Patch: patch, PatchBase64: bytesIfNotUTF8(patch)}, err
	})
}

func newVersion(path string, v history.Version) versionObject {
	object := versionObject{ID: now, Reason: v.Entry.Gap}
	if v.Snapshot != nil {
		object.ID, object.Time = v.Snapshot.ID, v.Snapshot.Time.UTC()
		object.Command = history.ReversalCommand(v.Snapshot)
	}
	switch {
	case len(v.Changes) == 0:
	case v.Changes[0].Path == path:
		object.Change = v.Changes[0].Type
	default:
		object.Change = snap.Modified // Something inside the directory changed.
	}
	if v.Entry.Kind != snap.Absent {
		object.Kind = v.Entry.Kind.String()
	}
	if v.Entry.Kind == snap.File {
		object.Size = &v.Entry.Size
	}
	if v.Session != nil {
		object.Session = v.Session.ID
	}
	if v.Step != nil {
		object.Step = new(newStep(*v.Step))
	}
	return object
}
