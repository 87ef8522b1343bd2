package snap

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"path"
	"slices"
	"strings"
)

// matchRenames sets OldPath on each added file that has the bytes of a deleted
// one. Inode numbers are reused, so they prove nothing. Empty files all look
// alike and are not matched.
func matchRenames(ctx context.Context, changes []Change, before, after *Cursor) error {
	var olds, news []renameEnd
	sizes := renameCandidates(changes)
	for i := range changes {
		c := &changes[i]
		entry, cursor, list := c.Before, before, &olds
		if c.Type == Added {
			entry, cursor, list = c.After, after, &news
		}
		size := sizes[entry.Size]
		if c.Type != Added && c.Type != Deleted || entry.Kind != File || !size.added || !size.deleted {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		digest := &entry.Digest
		if size.mustRead {
			// A file that cannot be read is still listed, only not as a rename.
			if digest = new(readDigest(cursor, c.Path)); !digest.Known() {
				continue
			}
		}
		*list = append(*list, renameEnd{c, digest, binary.BigEndian.Uint64(digest[:])})
	}
	olds, news = pairUp(olds, news, func(a, b renameEnd) int {
		if order := byBytes(a, b); order != 0 {
			return order
		}
		return strings.Compare(path.Base(a.Path), path.Base(b.Path))
	})
	pairUp(olds, news, byBytes)
	return nil
}

// A renameEnd is an added or a deleted file that may be one end of a rename.
type renameEnd struct {
	*Change
	digest *Digest
	// prefix is the start of the digest, which settles nearly every comparison.
	prefix uint64
}

func byBytes(a, b renameEnd) int {
	if a.prefix != b.prefix {
		return cmp.Compare(a.prefix, b.prefix)
	}
	return bytes.Compare(a.digest[:], b.digest[:])
}

// pairUp makes renames of the files that compare equal, in the order of their paths,
// and returns the files that are left.
func pairUp(olds, news []renameEnd, compare func(a, b renameEnd) int) (oldsLeft, newsLeft []renameEnd) {
	for _, ends := range [][]renameEnd{olds, news} {
		slices.SortFunc(ends, func(a, b renameEnd) int {
			if order := compare(a, b); order != 0 {
				return order
			}
			return ComparePaths(a.Path, b.Path)
		})
	}
	for len(olds) > 0 && len(news) > 0 {
		switch order := compare(olds[0], news[0]); {
		case order < 0:
			oldsLeft, olds = append(oldsLeft, olds[0]), olds[1:]
		case order > 0:
			newsLeft, news = append(newsLeft, news[0]), news[1:]
		default:
			news[0].OldPath, olds, news = olds[0].Path, olds[1:], news[1:]
		}
	}
	return append(oldsLeft, olds...), append(newsLeft, news...)
}

// A sizeClass is what is known about the added and deleted files of one size.
type sizeClass struct{ added, deleted, mustRead bool }

func renameCandidates(changes []Change) map[int64]sizeClass {
	sizes := map[int64]sizeClass{}
	for i := range changes {
		c := &changes[i]
		entry := c.Before
		if c.Type == Added {
			entry = c.After
		}
		if (c.Type == Added || c.Type == Deleted) && entry.Kind == File && entry.Size > 0 {
			was := sizes[entry.Size]
			sizes[entry.Size] = sizeClass{
				added:    was.added || c.Type == Added,
				deleted:  was.deleted || c.Type == Deleted,
				mustRead: was.mustRead || !entry.Digest.Known(),
			}
		}
	}
	return sizes
}

// readDigest hashes a file's data, without reading its holes. The result is
// comparable only with other results of readDigest.
func readDigest(cursor *Cursor, path string) Digest {
	n, err := cursor.Find(path)
	if err != nil || !n.Present() || n.Kind != File {
		return Digest{}
	}
	content, err := n.Open()
	if err != nil {
		return Digest{}
	}
	defer content.Close()
	sum := sha256.New()
	sum.Write(binary.AppendVarint(nil, n.Size))
	for _, extent := range content.Data() {
		sum.Write(binary.AppendVarint(nil, extent.Offset))
		if _, err := io.Copy(sum, io.NewSectionReader(content, extent.Offset, extent.Length)); err != nil {
			return Digest{}
		}
	}
	return Digest(sum.Sum(nil))
}
