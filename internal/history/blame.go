package history

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/snapguard/snapguard/internal/merge"
	"github.com/snapguard/snapguard/internal/risks"
	"github.com/snapguard/snapguard/snap"
)

// A Blame is the newest version of a text file, with the origin of each line.
type Blame struct {
	Path string
	// Snapshot holds that version. It is nil if that is the one on disk.
	Snapshot *snap.Snapshot
	// Deleted is set if the file is no longer on disk.
	Deleted bool
	// HoldsKey is set if a private key is among the lines.
	HoldsKey bool
	// Origins are those that have lines, newest first.
	Origins []*Origin
	// OldPaths are the names that the file had before, newest first.
	OldPaths []string
	// Unread has an UncoveredError or a PassedOverError for the snapshots that
	// might have told of a line, and could not.
	Unread []error

	text []byte
	// originOf has each line's place in Origins.
	originOf []int32
}

// A BlamedLine is one line, without its ending. The first has the Number 1.
type BlamedLine struct {
	Number int
	Text   []byte
	Origin *Origin
}

// Count returns the number of lines.
func (b *Blame) Count() int { return len(b.originOf) }

// Sessions returns the sessions that wrote lines.
func (b *Blame) Sessions() (sessions []*Session) {
	for _, origin := range b.Origins {
		if s := origin.Work.Session; s != nil && !slices.Contains(sessions, s) {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// IsIncomplete reports whether damage or a gap may have hidden where a line came from.
func (b *Blame) IsIncomplete() bool {
	isDamage := func(err error) bool { _, ok := errors.AsType[*PassedOverError](err); return ok }
	return b.Snapshot != nil && !b.Deleted || slices.ContainsFunc(b.Unread, isDamage) ||
		slices.ContainsFunc(b.Origins, func(o *Origin) bool { return o.Kind == FromUnread })
}

// Lines returns the lines in order.
func (b *Blame) Lines() iter.Seq[BlamedLine] {
	return func(yield func(BlamedLine) bool) {
		i := 0
		for line := range bytes.Lines(b.text) {
			if !yield(BlamedLine{Number: i + 1, Text: line[:len(line)-1], Origin: b.Origins[b.originOf[i]]}) {
				return
			}
			i++
		}
	}
}

// A NotTextError refuses to tell of the lines of what has none, or too many.
type NotTextError struct {
	Path  string
	Entry *snap.Entry
}

func (*NotTextError) Error() string { return "the path is not a text file" }

// An UncoveredError says that some snapshots have no text for a file.
type UncoveredError struct {
	Path   string
	Reason snap.Reason
}

func (*UncoveredError) Error() string { return "some snapshots do not cover the file" }

// A trackedLine is a line of the newest version that an older one has too.
type trackedLine struct{ newest, older int32 }

// A blamer follows a file's lines back from version to version, and stops as soon
// as it has found where each came from.
type blamer struct {
	*History
	Blame
	origins *originFinder
	// oldest is the oldest version so far, and tracked are the lines that it still has.
	oldest  *fileVersion
	tracked []trackedLine
	// skipped is set if a snapshot just before oldest could not be read.
	skipped bool
	// namesOnly is set for a file that has no lines. It is followed back to where it was made.
	namesOnly bool
}

// Blame tells where each line of the scope's one file came from. A file that is
// gone is taken as it last was. With an error, a Blame may still say what was unread.
func (h *History) Blame(ctx context.Context, scope Scope) (*Blame, error) {
	path := scope.Paths[0]
	last := h.LastWhole(func(s *snap.Snapshot) bool { return scope.CoveredBy(s) && !h.onlyAsHome(s, path) })
	if last == nil {
		last = h.LastWhole(scope.CoveredBy)
	}
	if last == nil {
		return nil, h.noSnapshot(scope)
	}
	onDisk, err := h.LiveView(last, []string{last.Root(path).Path})
	if err != nil {
		return nil, err
	}
	now, err := readVersion(nil, onDisk, path, nil)
	if err != nil {
		return nil, err
	}
	return h.blameFrom(ctx, now, false)
}

// EarlierNames returns the earlier names of a version of a file: of a text, as far back as
// any of its lines go.
func (h *History) EarlierNames(ctx context.Context, path string, v Version) ([]string, error) {
	file, err := readVersion(v.Snapshot, v.After, path, nil)
	if err != nil || !file.entry.Present() || file.entry.Kind != snap.File {
		return nil, err
	}
	blame, err := h.blameFrom(ctx, file, !file.isText)
	if err != nil {
		return nil, err
	}
	return blame.OldPaths, nil
}

func (h *History) blameFrom(ctx context.Context, newest *fileVersion, namesOnly bool) (*Blame, error) {
	path := newest.path
	b := &blamer{History: h, Blame: Blame{Path: path}, origins: h.newOriginFinder(), namesOnly: namesOnly}
	b.Deleted = newest.entry.Gap == 0 && newest.entry.Kind == snap.Absent
	done, err := b.visit(newest)
	if err != nil {
		return nil, err
	}
	for end := h.Position(newest.snapshot); !done && path != "" && err == nil; {
		path, end, err = b.followBack(ctx, path, end)
	}
	switch {
	case err != nil:
	case b.oldest == nil && len(b.Unread) > 0:
		first := b.Unread[0]
		if damage, ok := errors.AsType[*PassedOverError](first); ok {
			first = damage.Err
		}
		return nil, first
	case b.oldest == nil:
		err = &NeverSeenError{Path: b.Path}
	case len(b.tracked) > 0:
		origin := &Origin{Kind: FromTheStart, Span: Span{To: b.oldest.snapshot}, Path: b.oldest.path}
		if b.skipped {
			origin.Kind = FromUnread
		}
		b.settle(b.tracked, origin)
	}
	return &b.Blame, err
}

// followBack goes through the versions of a path in the snapshots before a
// position. If the file came there from another path, it returns where to go on.
func (b *blamer) followBack(ctx context.Context, path string, end int) (oldPath string, oldEnd int, err error) {
	snapshots := b.witnesses(path, end)
	if len(snapshots) == 0 {
		return "", 0, nil
	}
	for s := range b.changePoints(ctx, snapshots, path) {
		version, err := b.versionIn(s, path, b.oldest)
		if errors.Is(err, snap.ErrDamaged) {
			b.Unread, b.skipped = append(b.Unread, &PassedOverError{Snapshot: s.ID, Err: err}), true
			continue
		}
		if err != nil {
			return "", 0, err
		}
		if version.entry.Gap != 0 && b.onlyAsHome(s, path) {
			continue
		}
		if b.oldest != nil && version.entry.Gap == 0 && version.entry.Kind == snap.Absent {
			source, err := b.renamedFrom(ctx, version, b.oldest)
			if errors.Is(err, snap.ErrDamaged) {
				b.Unread, b.skipped = append(b.Unread, &PassedOverError{Snapshot: s.ID, Err: err}), true
			} else if err != nil {
				return "", 0, err
			}
			if source != nil {
				version = source
				b.OldPaths = append(b.OldPaths, source.path)
			}
		}
		if done, err := b.visit(version); done || err != nil {
			return "", 0, err
		}
		if version.path != path {
			return version.path, b.Position(version.snapshot) + 1, nil
		}
	}
	return "", 0, ctx.Err()
}

// visit takes in the next older version, and reports whether every line now has its origin.
func (b *blamer) visit(v *fileVersion) (done bool, err error) {
	tooLarge := v.entry.Present() && v.entry.Size > merge.MaxSize
	switch {
	case v.entry.Gap != 0:
		b.noteUncovered(v.path, v.entry.Gap)
		return false, nil
	case b.oldest == nil && v.entry.Kind == snap.Absent:
		return false, nil
	case b.namesOnly:
		b.oldest = v
		return v.entry.Kind == snap.Absent, nil
	case b.oldest == nil && !v.isText:
		return true, &NotTextError{Path: v.path, Entry: v.entry}
	case b.oldest == nil:
		b.begin(v)
	case tooLarge:
		b.noteUncovered(v.path, snap.TooLarge)
		return false, nil
	default:
		if err := b.stepBack(v); err != nil {
			return true, err
		}
	}
	b.oldest, b.skipped = v, false
	return len(b.tracked) == 0, nil
}

func (b *blamer) noteUncovered(path string, why snap.Reason) {
	b.skipped = true
	gap := UncoveredError{Path: path, Reason: why}
	isSame := func(err error) bool {
		known, ok := errors.AsType[*UncoveredError](err)
		return ok && *known == gap
	}
	if !slices.ContainsFunc(b.Unread, isSame) {
		b.Unread = append(b.Unread, &gap)
	}
}

func (b *blamer) begin(v *fileVersion) {
	b.Snapshot, b.text, b.HoldsKey = v.snapshot, v.text, risks.HoldsKey(v.text)
	b.originOf = make([]int32, bytes.Count(v.text, newline))
	b.tracked = make([]trackedLine, len(b.originOf))
	for i := range b.tracked {
		b.tracked[i] = trackedLine{int32(i), int32(i)}
	}
}

// stepBack finds the tracked lines in an older version. Those that it lacks were
// written between it and the version after it.
func (b *blamer) stepBack(older *fileVersion) error {
	hunks, err := merge.MiddleHunks(older.text, b.oldest.text)
	if err != nil || len(hunks) == 0 {
		return err
	}
	var written []trackedLine
	kept, shift := b.tracked[:0], 0
	for _, line := range b.tracked {
		for len(hunks) > 0 && hunks[0].After.First+hunks[0].After.Count <= int(line.older) {
			shift += hunks[0].Before.Count - hunks[0].After.Count
			hunks = hunks[1:]
		}
		if len(hunks) > 0 && hunks[0].After.First <= int(line.older) {
			written = append(written, line)
		} else {
			kept = append(kept, trackedLine{line.newest, line.older + int32(shift)})
		}
	}
	b.tracked = kept
	if len(written) == 0 {
		return nil
	}
	origin := b.origins.find(b.oldest.path, Span{From: older.snapshot, To: b.oldest.snapshot})
	if b.skipped && origin.Work.Step == nil {
		origin = &Origin{Kind: FromUnread, Span: origin.Span, Path: origin.Path}
	}
	origin.Existed = older.entry.Present() && older.path == b.Path
	b.settle(written, origin)
	return nil
}

func (b *blamer) settle(lines []trackedLine, origin *Origin) {
	for _, line := range lines {
		b.originOf[line.newest] = int32(len(b.Origins))
	}
	b.Origins = append(b.Origins, origin)
}
