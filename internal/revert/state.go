package revert

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/snapguard/snapguard/snap"
)

// A state is what one path is, apart from whatever lies below it.
type state struct {
	*snap.Entry
	// The bytes of a file are at path in view or, if view is nil, in data.
	view snap.View
	path string
	data []byte
}

// stateIn returns the state of a path in a view, given its entry there.
func stateIn(view snap.View, path string, entry *snap.Entry) state {
	return state{Entry: entry, view: view, path: path}
}

// fileState returns a file that holds data, and has the mode, owner and times of like.
func fileState(data []byte, like *snap.Entry) state {
	entry := snap.Entry{
		Kind: snap.File, Size: int64(len(data)), Stamp: snap.Stamp{Links: 1},
		Mode: like.Mode, UID: like.UID, GID: like.GID, Xattrs: like.Xattrs, Mtime: like.Mtime,
	}
	return state{Entry: &entry, data: data}
}

// newEntry returns the entry of a file or directory that this user makes now.
func newEntry(kind snap.Kind, mode uint32) *snap.Entry {
	return &snap.Entry{Kind: kind, Mode: mode, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Mtime: currentTime()}
}

// currentTime is for files, which go by the system's clock whatever the records do.
func currentTime() snap.Time {
	now := time.Now()
	return snap.Time{Sec: now.Unix(), Nsec: int64(now.Nanosecond())}
}

// node returns the state as a node that can be opened, if it is a file.
func (s state) node() snap.Node { return snap.Node{Entry: s.Entry, In: stateOpener{s}} }

var errChangedMeanwhile = errors.New("it changed while the plan was being made")

// isStill reports whether an entry is of the file that the state was taken from. In
// a view of the disk, another may have taken its place.
func (s state) isStill(entry *snap.Entry) bool {
	return entry.Present() && entry.Kind == snap.File &&
		entry.Size == s.Size && entry.Mtime == s.Mtime && entry.Stamp.Inode == s.Stamp.Inode
}

func (s state) open() (snap.Content, error) {
	if s.view == nil {
		return memoryContent{bytes.NewReader(s.data)}, nil
	}
	cursor := idleCursors.take(s.view, s.path)
	node, err := cursor.Find(s.path)
	if err == nil && !s.isStill(node.Entry) {
		err = &snap.GapError{Reason: snap.Conflict, Err: errChangedMeanwhile}
	}
	var content snap.Content
	if err == nil {
		content, err = node.Open()
	}
	if err != nil {
		idleCursors.giveBack(cursor)
		return nil, err
	}
	return cursorContent{Content: content, cursor: cursor}, nil
}

// A stateOpener is the snap.Tree behind state.node. It opens just that file.
type stateOpener struct{ state }

func (stateOpener) Entries() []snap.Entry                    { return nil }
func (stateOpener) Dir(*snap.Entry) (snap.Tree, error)       { return nil, syscall.ENOTDIR }
func (o stateOpener) File(*snap.Entry) (snap.Content, error) { return o.open() }
func (stateOpener) Close()                                   {}

// A cursorContent keeps the directories above a file open for as long as the file is.
type cursorContent struct {
	snap.Content
	cursor pooledCursor
}

func (c cursorContent) Close() error {
	defer idleCursors.giveBack(c.cursor)
	return c.Content.Close()
}

type memoryContent struct{ *bytes.Reader }

func (c memoryContent) Data() []snap.Extent {
	if c.Size() == 0 {
		return nil
	}
	return []snap.Extent{{Length: c.Size()}}
}
func (memoryContent) Check() error { return nil }
func (memoryContent) Close() error { return nil }

// read returns all the bytes of a file.
func (s state) read() ([]byte, error) {
	content, err := s.open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data := make([]byte, s.Size)
	_, err = io.ReadFull(io.NewSectionReader(content, 0, s.Size), data)
	return data, err
}

// absent is the state of a path at which there is nothing.
var absent = state{Entry: new(snap.Entry)}
