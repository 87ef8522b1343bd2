package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/guard"
	"github.com/snapguard/snapguard/internal/report"
	"github.com/snapguard/snapguard/internal/term"
	"github.com/snapguard/snapguard/snap"
)

func newList(a *app) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "list [SESSION]",
		Short:   "List sessions, their steps, and snapshots",
		GroupID: groupLook,
		Long: `List this workspace's recent sessions and snapshots, oldest first; where it has none,
the store's. A session is a timeline of prompts and steps, with what each changed in
the workspace. Given a session's id, list all of that one. The JSON holds the whole store.

Exit status: 0 done, 1 failed, 2 wrong usage.`,
		Example: `  snapguard list
  snapguard list kqzt       every step of one session
  snapguard list --all`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || slices.Contains(args, "") {
				return errors.New("list takes at most one session's id")
			}
			return nil
		},
		RunE: a.run(func(ctx context.Context, args []string) error { return a.list(ctx, args, all) }),
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list everything in the store, with every step")
	return cmd
}

func (a *app) list(ctx context.Context, ids []string, all bool) error {
	g, history, err := a.history(ctx)
	if err != nil {
		return err
	}
	defer a.bar("Reading the snapshots")()
	t := &timeline{g: g, history: history, style: term.StyleFor(os.Stdout), all: all, flags: a.storeFlag()}
	show := func() error {
		_, err := fmt.Print(t.text.String())
		return err
	}
	var only *guard.PastSession
	if len(ids) > 0 {
		only, err = history.Session(ids[0])
	}
	switch {
	case err != nil:
	case a.json:
		list := newListObject(ctx, g, history, only)
		show = func() error { return printJSON(list) }
	case only != nil:
		t.all = true
		t.write(ctx, []entry{{only.From, only}})
	default:
		t.write(ctx, t.entries())
	}
	history.Close() // Before printing, since a pager may keep us waiting.
	a.clearBar()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return show()
}

type listObject struct {
	Snapshots []report.Snapshot `json:"snapshots"`
	Sessions  []sessionObject   `json:"sessions"`
}

type sessionObject struct {
	ID              snap.ID       `json:"id"`
	Workspace       string        `json:"workspace"`
	WorkspaceBase64 []byte        `json:"workspace_base64,omitempty"`
	Command         []string      `json:"command"`
	State           sessionState  `json:"state"`
	Began           time.Time     `json:"began"`
	Ended           time.Time     `json:"ended,omitzero"`
	Start           snap.ID       `json:"start,omitempty"`
	End             snap.ID       `json:"end,omitempty"`
	Steps           []*stepObject `json:"steps"`
}

type sessionState string

const (
	sessionEnded   sessionState = "ended"
	sessionRunning sessionState = "running"
	// An unfinished session died, or its end snapshot has been dropped.
	sessionUnfinished sessionState = "unfinished"
)

func stateOf(s *guard.PastSession) sessionState {
	switch {
	case s.To != nil:
		return sessionEnded
	case s.Live:
		return sessionRunning
	}
	return sessionUnfinished
}

type stepObject struct {
	ID     snap.ID   `json:"id"`
	To     snap.ID   `json:"to,omitempty"`
	Time   time.Time `json:"time"`
	Prompt string    `json:"prompt,omitempty"`
	Tool   string    `json:"tool,omitempty"`
	Call   string    `json:"call,omitempty"`
	Missed int       `json:"missed,omitempty"`
	Merged bool      `json:"merged,omitempty"`
}

func newStepObject(s guard.Step) *stepObject {
	o := &stepObject{ID: s.From.ID, Time: s.From.Time.UTC(), Prompt: s.Prompt, Tool: s.Tool, Call: s.Call, Missed: s.Missed, Merged: s.Merged}
	if s.To != nil {
		o.To = s.To.ID
	}
	return o
}

func newListObject(ctx context.Context, g *guard.Guard, history *guard.History, only *guard.PastSession) listObject {
	list := listObject{[]report.Snapshot{}, []sessionObject{}}
	for i := 0; i < len(history.Snapshots) && ctx.Err() == nil; i++ {
		if s := &history.Snapshots[i]; only == nil || s.Session.ID == only.ID {
			list.Snapshots = append(list.Snapshots, listedSnapshot(g, s))
		}
	}
	for _, s := range history.Sessions {
		if only != nil && s != only {
			continue
		}
		o := sessionObject{
			ID: s.ID, Workspace: s.Workspace, WorkspaceBase64: report.NewPath(s.Workspace).Base64,
			Command: append([]string{}, s.Command...), State: stateOf(s), Began: s.Began.UTC(), Steps: []*stepObject{},
		}
		if s.From.Trigger == snap.SessionStart {
			o.Start = s.From.ID
		}
		if s.To != nil {
			o.End, o.Ended = s.To.ID, s.To.Time.UTC()
		}
		for _, step := range s.Steps {
			o.Steps = append(o.Steps, newStepObject(step))
		}
		list.Sessions = append(list.Sessions, o)
	}
	return list
}

// listedSnapshot leaves out the uncovered paths where they cannot be read, or
// where finding them would take a walk of a native snapshot.
func listedSnapshot(g *guard.Guard, s *snap.Snapshot) report.Snapshot {
	if !slices.ContainsFunc(s.Roots, func(r snap.Root) bool { return !r.Totals().Counted }) {
		gaps, err := g.Gaps(s)
		if err == nil {
			return report.NewSnapshot(s, gaps)
		}
		g.Warn(guard.Explain(err).Error())
	}
	o := report.NewSnapshot(s, nil)
	o.Uncovered = nil
	return o
}
