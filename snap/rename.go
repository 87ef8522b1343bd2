package snap

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"path"
)

// matchRenames sets OldPath on each added file that has the bytes of a deleted
// one. Inode numbers are reused, so they prove nothing. Empty files all look
// alike and are not matched.
func matchRenames(ctx context.Context, changes []Change, before, after *Cursor) error {
	type key struct {
		digest Digest
		name   string
	}
	var olds, news []*Change
	var digests [2][]Digest
	sizes := renameCandidates(changes)
	for i := range changes {
		c := &changes[i]
		side, entry, cursor, list := 0, c.Before, before, &olds
		if c.Type == Added {
			side, entry, cursor, list = 1, c.After, after, &news
		}
		size := sizes[entry.Size]
		if c.Type != Added && c.Type != Deleted || entry.Kind != File || !size.added || !size.deleted {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		digest := entry.Digest
		if size.mustRead {
			// A file that cannot be read is still listed, only not as a rename.
			if digest = readDigest(cursor, c.Path); !digest.Known() {
				continue
			}
		}
		*list, digests[side] = append(*list, c), append(digests[side], digest)
	}
	taken := make([]bool, len(olds))
	for _, sameName := range []bool{true, false} {
		keyOf := func(c *Change, digest Digest) key {
			if sameName {
				return key{digest, path.Base(c.Path)}
			}
			return key{digest: digest}
		}
		waiting := map[key][]int{}
		for i, c := range olds {
			if k := keyOf(c, digests[0][i]); !taken[i] {
				waiting[k] = append(waiting[k], i)
			}
		}
		for i, c := range news {
			if k := keyOf(c, digests[1][i]); c.OldPath == "" && len(waiting[k]) > 0 {
				old := waiting[k][0]
				c.OldPath, taken[old], waiting[k] = olds[old].Path, true, waiting[k][1:]
			}
		}
	}
	return nil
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
