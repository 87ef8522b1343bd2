package catalog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// A copy of the catalog is a run of frames: the magic, a length, and a body
// with its checksum. A body starts with the generation, which each rewrite
// raises, and its number in that generation. Frame 0 is the header; the others
// add a snapshot, or replace one of the same id.
const (
	magic     = "\xffSG1"
	frameHead = len(magic) + 4
)

type frame struct {
	generation, number uint64
	body               wire.Reader
	place
}

// A place is where in a copy a frame is.
type place struct{ offset, length int64 }

func appendFrame(buf []byte, generation, number uint64, encode func(*wire.Writer)) []byte {
	start := len(buf)
	w := wire.Writer(append(append(buf, magic...), 0, 0, 0, 0))
	w.Uint(generation)
	w.Uint(number)
	encode(&w)
	binary.LittleEndian.PutUint32(w[start+len(magic):], uint32(len(w)-start-frameHead))
	return wire.AppendCRC(w, start)
}

func appendSnapshot(buf []byte, generation, number uint64, s *snap.Snapshot, replaces bool) []byte {
	return appendFrame(buf, generation, number, func(w *wire.Writer) {
		w.Bool(replaces)
		encodeSnapshot(w, s)
	})
}

func encodeLog(generation uint64, c Contents) []byte {
	buf := appendFrame(nil, generation, 0, func(w *wire.Writer) {
		w.Count(len(c.Snapshots))
		w.Count(c.Lost)
	})
	for i := range c.Snapshots {
		buf = appendSnapshot(buf, generation, uint64(i+1), &c.Snapshots[i], false)
	}
	return buf
}

// maxFrame bounds the work of looking for the next frame after damage.
const maxFrame = 16 << 20

// usualFrame is about the least that a snapshot takes.
const usualFrame = 192

// split returns the sound frames, and whether they are all that data holds.
// The frames share data's memory, which must not change afterwards.
func split(data []byte) (frames []frame, clean bool) {
	text := wire.Share(data)
	clean = len(data) > 0
	frames = make([]frame, 0, len(data)/usualFrame)
	for at := 0; at < len(data); {
		if rest := data[at:]; len(rest) >= frameHead+4 && string(rest[:len(magic)]) == magic {
			length := int64(binary.LittleEndian.Uint32(rest[len(magic):]))
			if end := int64(frameHead) + length; length <= maxFrame && end+4 <= int64(len(rest)) {
				if _, ok := wire.CheckCRC(rest[:end+4]); ok {
					r := wire.NewReader(text[at+frameHead : at+int(end)])
					f := frame{generation: r.Uint(), number: r.Uint(), place: place{int64(at), end + 4}}
					f.body = r
					frames, at = append(frames, f), at+int(f.length)
					continue
				}
			}
		}
		clean = false
		next := bytes.Index(data[at+1:], []byte(magic))
		if next < 0 {
			break
		}
		at += 1 + next
	}
	return frames, clean
}

// endsWhole reports whether data ends with the last of its sound frames.
func endsWhole(data []byte, frames []frame) bool {
	if len(frames) == 0 {
		return false
	}
	last := frames[len(frames)-1]
	return last.offset+last.length == int64(len(data))
}

// merge returns the frames of the newest generation in either copy, in order.
func merge(a, b []frame) []frame {
	frames := slices.Concat(a, b)
	var newest uint64
	for _, f := range frames {
		newest = max(newest, f.generation)
	}
	frames = slices.DeleteFunc(frames, func(f frame) bool { return f.generation != newest })
	slices.SortStableFunc(frames, func(x, y frame) int { return cmp.Compare(x.number, y.number) })
	return slices.CompactFunc(frames, func(x, y frame) bool { return x.number == y.number })
}

// replay returns what frames of one generation add up to, where each snapshot's last
// frame is, and how many frames are known to be missing from them.
func replay(frames []frame) (c Contents, places []place, missing int) {
	decoded, outcomes := decodeAll(frames)
	places = make([]place, 0, len(frames))
	c.Snapshots = decoded[:0]
	var expected, sound uint64
	for at, f := range frames {
		expected = max(expected, f.number)
		if f.number == 0 {
			expected, c.Lost = f.body.Uint(), int(f.body.Uint())
			continue
		}
		if outcomes[at] == unsound {
			continue
		}
		sound++
		s, i := &decoded[at], -1
		if outcomes[at] == replacing {
			i = lastIndex(c.Snapshots, s.ID)
		}
		if i >= 0 {
			c.Snapshots[i], places[i] = *s, f.place
		} else {
			c.Snapshots, places = append(c.Snapshots, *s), append(places, f.place)
		}
	}
	missing = int(expected - min(sound, expected))
	c.Lost += missing
	return c, places, missing
}

// An outcome is what a frame turns out to hold.
type outcome uint8

const (
	unsound outcome = iota
	adding
	replacing
)

// decodeAll returns the snapshot of each frame but a header. A long catalog is decoded on all cores.
func decodeAll(frames []frame) ([]snap.Snapshot, []outcome) {
	const batch = 1024
	decoded, outcomes := make([]snap.Snapshot, len(frames)), make([]outcome, len(frames))
	var batches sync.WaitGroup
	for first := 0; first < len(frames); first += batch {
		batches.Go(func() {
			for at := first; at < min(first+batch, len(frames)); at++ {
				if frames[at].number != 0 {
					outcomes[at] = decodeFrame(frames[at].body, &decoded[at])
				}
			}
		})
	}
	batches.Wait()
	return decoded, outcomes
}

func decodeFrame(body wire.Reader, s *snap.Snapshot) outcome {
	replaces := body.Bool()
	decodeSnapshot(&body, s)
	switch {
	case body.Err() != nil:
		return unsound
	case replaces:
		return replacing
	default:
		return adding
	}
}

func lastIndex(snapshots []snap.Snapshot, id snap.ID) int {
	for i := len(snapshots) - 1; i >= 0; i-- {
		if snapshots[i].ID == id {
			return i
		}
	}
	return -1
}
