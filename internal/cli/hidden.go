package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/snapguard/snapguard/internal/allclear"
	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/session"
	"github.com/snapguard/snapguard/internal/ui/text"
)

// findHidden returns the last session that changed something, if the last of all
// changed nothing. It only adds advice, so a failure is a warning.
func (a *app) findHidden(ctx context.Context, h *history.History, last *history.Session, facts allclear.Facts) *text.Hidden {
	earlier, err := session.HiddenBy(ctx, h, last)
	if err != nil && ctx.Err() == nil {
		a.warn(fmt.Sprintf("earlier sessions cannot be looked at: %v", a.explain(err)))
	}
	if earlier == nil {
		return nil
	}
	undone := h.Marks(earlier).Of(ctx, history.Work{Span: earlier.Span, Session: earlier})
	return &text.Hidden{Session: earlier, Undone: undone, Empty: last.ID, Facts: facts}
}

// flagsSet returns those of a command's switches that are on, as they are typed.
func flagsSet(cmd *cobra.Command, names ...string) []string {
	var set []string
	for _, name := range names {
		if cmd.Flags().Lookup(name).Value.String() == "true" {
			set = append(set, "--"+name)
		}
	}
	return set
}
