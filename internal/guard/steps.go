package guard

import "github.com/snapguard/snapguard/snap"

// stepSpan returns the step that begins with a snapshot.
func stepSpan(snapshots []snap.Snapshot, from *snap.Snapshot) (Span, error) {
	if from.Session.ID == "" || from.Trigger == snap.SessionEnd {
		return Span{}, fail(NotFound, "no step begins with snapshot %s.\n  Go back to it with: snapguard restore %s", from.ID, from.ID)
	}
	span, past := Span{From: from}, false
	for i := range snapshots {
		if s := &snapshots[i]; past && s.Session.ID == from.Session.ID {
			span.To = s
			break
		}
		past = past || snapshots[i].ID == from.ID
	}
	return span, nil
}
