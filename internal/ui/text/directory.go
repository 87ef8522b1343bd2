package text

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/history"
	"github.com/snapguard/snapguard/internal/search"
	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// Directory is the page of the ls command. What has been deleted comes first.
func (p Page) Directory(dir *search.Directory, moment history.Moment, all bool) string {
	var items, others []search.Item
	for _, item := range dir.Entries {
		if item.Deleted && item.Present() {
			items = append(items, item)
		} else {
			others = append(others, item)
		}
	}
	last := p.bringBack(dir.Snapshot.ID, dir.Self.Path, dir.Self.Deleted)
	switch {
	case dir.Self.Deleted:
	case len(items) == 1:
		last = p.bringBack(dir.Snapshot.ID, items[0].Path, true)
	case len(items) > 1:
		last = "  Bring back what is deleted: " + p.command("restore", "--missing").ID(dir.Snapshot.ID).Paths(dir.Self.Path).String()
	}
	items = append(items, others...)

	var closing []string
	switch why := dir.Self.Rest; {
	case why == snap.Outside:
		closing = append(closing, "  This snapshot holds only the paths that were about to change, so there may have been more.")
	case why != 0:
		closing = append(closing, "  There may have been more: "+p.Reason(why)+".")
	case len(items) == 0:
		closing = append(closing, "  It was empty.")
	}
	for _, note := range p.alternatives(moment, []string{dir.Self.Path}) {
		closing = append(closing, "  "+note)
	}
	heading := p.path(dir.Self.Path) + " in snapshot " + p.describe(dir.Snapshot) + ":"
	return p.screenful(heading, len(items), func(i int) string { return p.itemRow(items[i]) }, append(closing, last), all)
}

func (p Page) itemRow(item search.Item) string {
	name, size := textfmt.Quote(path.Base(item.Path)), ""
	switch item.Kind {
	case snap.File:
		size = textfmt.Size(item.Size)
	case snap.Dir:
		name += "/"
	case snap.Symlink:
		name += " -> " + textfmt.Quote(item.Target)
	}
	details := fmt.Sprintf("%s  %8s  %-16s", fs.FileMode(item.Mode).Perm().String()[1:], size, textfmt.Clock(item.Mtime.Time(), p.Now))
	if item.Gap != 0 {
		details = textfmt.Pad("not covered ("+item.Gap.String()+")", len("rwxrwxrwx  1023 KiB  2006-01-02 15:04"))
	}
	return fmt.Sprintf("  %s  %s  %s", p.state("deleted", item.Deleted), details, name)
}

// Usage is the page of the du command.
func (p Page) Usage(usage *search.Usage, all bool) string {
	if len(usage.Shares) == 0 {
		return noMatch("No file takes any room", usage.Unsearched) + "\n"
	}
	var closing []string
	if usage.Cloned > 0 {
		closing = append(closing, "  "+textfmt.Size(usage.Cloned)+" of that is in clones or native snapshots, and takes no room while it shares its blocks.")
	}
	// A path that is gone is the likeliest to be forgotten, or to be missed.
	offered := slices.IndexFunc(usage.Shares[:min(len(usage.Shares), 10)], func(share search.Share) bool { return share.Deleted })
	if offered >= 0 {
		share := usage.Shares[offered]
		closing = append(closing, "  Give its room back: "+p.command("forget").Paths(share.Path).String(), p.bringBack(share.Snapshot.ID, share.Path, true))
	} else {
		closing = append(closing, "  Give a path's room back: "+p.command("forget", "PATH").String())
	}
	heading := "All versions of these paths take " + textfmt.Size(usage.Bytes) + ":"
	return p.screenful(heading, len(usage.Shares), func(i int) string {
		share := usage.Shares[i]
		row := fmt.Sprintf("  %8s  %s  %s  %s", textfmt.Size(share.Bytes), p.state("deleted", share.Deleted),
			p.pathOfKind(share.Path, share.Kind), p.Style.Dim(shareDetail(share)))
		return strings.TrimRight(row, " ")
	}, closing, all)
}

// shareDetail says what a directory's share is made of.
func shareDetail(share search.Share) string {
	switch {
	case share.Kind != snap.Dir:
		return ""
	case share.Files == 0:
		return "its lists of names"
	case share.HasOthers:
		return count(share.Files, "smaller file")
	default:
		return count(share.Files, "file")
	}
}
