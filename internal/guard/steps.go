package guard

import (
	"slices"

	"github.com/snapguard/snapguard/snap"
)

// A Step is what changed in a session's workspace during one tool call or, if it
// has no Tool, between calls or between timed checkpoints. It goes by From's id.
type Step struct {
	snap.Step
	// Span has no To if the call is still running, or its session was killed.
	Span
	// Merged says that checkpoints have been dropped, so that the step also holds
	// what later calls changed.
	Merged bool
}

// Steps returns the steps in the snapshots of one session, oldest first, but not
// those in which the workspace is known to have stayed the same.
func Steps(session []snap.Snapshot) []Step {
	var own []*snap.Snapshot
	for i := range session {
		own = append(own, &session[i])
	}
	return slices.DeleteFunc(allSteps(own), func(s Step) bool {
		if s.To == nil {
			return s.Tool == ""
		}
		return !slices.ContainsFunc(s.From.Roots, func(before snap.Root) bool {
			after := s.To.Root(before.Path)
			isOwn := before.Path == s.From.Session.Workspace || before.Role == snap.GitCommon
			return isOwn && (after == nil || !before.Same(after))
		})
	})
}

func allSteps(session []*snap.Snapshot) (steps []Step) {
	for i, s := range session {
		if len(steps) > 0 {
			step := &steps[len(steps)-1]
			dropped := s.Step.Number > session[i-1].Step.Number+1
			step.Merged = step.Merged || dropped
			if s.Step.Continues && !dropped {
				continue
			}
			step.To = s
		}
		if s.Trigger != snap.SessionEnd {
			steps = append(steps, Step{Step: s.Step, Span: Span{From: s}})
		}
	}
	return steps
}

// stepSpan returns the step that begins with a snapshot, or that it was taken in
// the course of.
func (g *Guard) stepSpan(snapshots []snap.Snapshot, named *snap.Snapshot) (Span, error) {
	if named.Session.ID == "" || named.Trigger == snap.SessionEnd {
		return Span{}, fail(NotFound, "no step begins with snapshot %s.\n  Go back to it with: snapguard restore %s%s", named.ID, named.ID, g.Flags)
	}
	var session []*snap.Snapshot
	for i := range snapshots {
		if snapshots[i].Session.ID == named.Session.ID {
			session = append(session, &snapshots[i])
		}
	}
	steps, at := allSteps(session), 0
	for _, s := range session[:slices.IndexFunc(session, func(s *snap.Snapshot) bool { return s.ID == named.ID })+1] {
		if s == steps[at].To {
			at++
		}
	}
	step := steps[at]
	if step.Merged {
		g.Warn("checkpoints after " + string(step.From.ID) + " have been dropped, so its step also holds what changed later")
	}
	if step.Missed > 0 {
		g.Warn("a checkpoint was missed in step " + string(step.From.ID) + ", so it may hold more than one call's changes")
	}
	return step.Span, nil
}
