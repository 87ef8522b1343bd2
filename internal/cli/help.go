package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// The groups in which --help lists the commands.
const (
	groupFirst  = "first"
	groupMain   = "main"
	groupLook   = "look"
	groupUpkeep = "upkeep"
	groupSetUp  = "setup"
)

// firstCommands are those that most people need.
var firstCommands = []string{"setup", "wrap", "diff", "undo", "restore"}

// arrangeHelp sorts the commands into their groups, and adds the topics.
func arrangeHelp(root *cobra.Command) {
	root.AddGroup(
		&cobra.Group{ID: groupFirst, Title: "Start here:"}, &cobra.Group{ID: groupMain, Title: "Protect and take back:"},
		&cobra.Group{ID: groupLook, Title: "Look:"}, &cobra.Group{ID: groupUpkeep, Title: "Keep the store:"},
		&cobra.Group{ID: groupSetUp, Title: "Set up:"},
	)
	root.SetCompletionCommandGroupID(groupSetUp)
	root.SetHelpCommandGroupID(groupSetUp)
	for _, cmd := range root.Commands() {
		if slices.Contains(firstCommands, cmd.Name()) {
			cmd.GroupID = groupFirst
		}
	}
	root.AddCommand(&cobra.Command{Use: "when", Short: "The ways to name a moment", Long: whenTopic})
}

const whenHelp = `WHEN is a time (5m-ago, 14:30, noon, yesterday, "last week", "Dec 25 14:30"), the
end of a day (friday, 2026-12-25), an id from snapguard list, ID:start or ID:end of
a session or a step, @LABEL, latest, or the start or end of the last session.
See: snapguard help when`

const whenTopic = `WHEN names a snapshot, for restore, diff, show, ls, pin, unpin and delete.

  a time ago        90s-ago  5m-ago  1h30m-ago  2d-ago  yesterday  "last week"
  a time of day     14:30  3pm  noon  midnight
  the end of a day  friday  "last friday"  "Dec 25"  2026-12-25  today
  a day and a time  "friday 3pm"  "Dec 25 14:30"  2026-12-25T14:30:00Z
  the last session  start  end
  an id             kqztwv  kqz  kqztwv:start  kqztwv:end   (see: snapguard list)
  a label           @before-upgrade                         (snapshot -m sets it)
  the newest        latest
  what is on disk   now                                     (only as diff's TO)

A time stands for the newest snapshot at or before it. With snapshots at 14:00,
14:20 and 14:40, the time 14:35 means the one of 14:20. If the one of 14:40 is
the start of a session, it is chosen instead, since it is nearer and the agent
had not yet run. The snapshot that is chosen is always printed.`
