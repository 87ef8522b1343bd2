package vault

// This client is written from docs/format.md, and shares no code with the server's checks.

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/snapguard/snapguard/internal/storage/catalog"
	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/internal/sys/socket"
	"github.com/snapguard/snapguard/internal/testing/testenv"
	"github.com/snapguard/snapguard/snap"
)

const (
	hello byte = iota + 1
	list
	_
	have
	put
	commit
	_
	_
	_
	accepted
	refused
)

type liar struct {
	testing.TB
	conn net.Conn
}

// dial connects, and says nothing.
func (l *lab) dial() liar {
	conn, err := socket.Dial(l.T.Context(), l.socket)
	testenv.Must(l.T, err)
	l.T.Cleanup(func() { conn.Close() })
	return liar{l.T, conn}
}

const greeting = "\x0fsnapguard vault\x01"

func (l *lab) liar() liar {
	c := l.dial()
	if why, _ := c.ask(hello, []byte(greeting)); why != "" {
		l.T.Fatalf("refused: %s", why)
	}
	return c
}

func (c liar) send(kind byte, body []byte) {
	_, _ = c.conn.Write(append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(body))), body...)) // The answer tells.
}

// answer returns the reason for a refusal, or "" and the body.
func (c liar) answer() (why string, body []byte) {
	var head [5]byte
	if _, err := io.ReadFull(c.conn, head[:]); err != nil {
		return "closed", nil
	}
	body = make([]byte, binary.LittleEndian.Uint32(head[1:]))
	_, err := io.ReadFull(c.conn, body)
	testenv.Must(c, err)
	if r := wire.NewReader(string(body)); head[0] == refused {
		return r.String(), []byte(r.String())
	}
	return "", body
}

func (c liar) ask(kind byte, body []byte) (why string, answer []byte) {
	c.send(kind, body)
	return c.answer()
}

func (c liar) put(blob []byte) pack.ID {
	record, err := pack.Encode(blob, pack.Compressed)
	testenv.Must(c, err)
	id := pack.Sum(blob)
	c.send(put, append(id[:], record...))
	return id
}

func (c liar) commit(s snap.Snapshot) string {
	why, _ := c.ask(commit, []byte(catalog.Encode(&s)))
	return why
}

// first returns the first record that the vault holds.
func (c liar) first() snap.Snapshot {
	_, answer := c.ask(list, []byte{0})
	r := wire.NewReader(string(answer))
	s, err := catalog.Decode(r.String())
	testenv.Must(c, err)
	return s
}

func (c liar) file(name, text string) snap.Entry {
	return snap.Entry{Name: name, Kind: snap.File, Mode: 0o644, Size: int64(len(text)), Digest: c.put([]byte(text))}
}

// dir sends a directory's node, and returns its entry.
func (c liar) dir(name string, entries ...snap.Entry) snap.Entry {
	e := snap.Entry{Name: name, Kind: snap.Dir, Mode: 0o755, Digest: digestOf(entries...), Totals: snap.Totals{Counted: true}}
	var node wire.Writer
	node.Count(len(entries))
	for i := range entries {
		writeEntry(&node, &entries[i])
		e.Totals.Add(&entries[i])
	}
	ref := wire.Writer("c\x00")
	ref.Count((len(node) + pack.MaxBlob - 1) / pack.MaxBlob)
	for rest := bytes.NewBuffer(node); rest.Len() > 0; {
		chunk := rest.Next(pack.MaxBlob)
		id := c.put(chunk)
		ref.Fixed(id[:])
		ref.Int(int64(len(chunk)))
	}
	e.Ref = string(ref)
	return e
}

func writeState(w *wire.Writer, e *snap.Entry) {
	w.String(e.Name)
	for _, n := range []uint64{uint64(e.Kind), uint64(e.Gap), 0, 0, 0, uint64(e.Mode), 0, 0, 0, 0} {
		w.Uint(n)
	}
	w.Int(e.Size)
	w.String(e.Target)
	w.Fixed([]byte{0, 0})
	w.Digest(&e.Digest)
}

func writeEntry(w *wire.Writer, e *snap.Entry) {
	writeState(w, e)
	w.Uint(e.Stamp.Inode)
	w.Fixed([]byte{0, 0})
	w.Uint(uint64(e.Stamp.Links))
	w.String(e.Ref)
	if e.Kind == snap.Dir {
		w.Totals(e.Totals)
	}
}

func digestOf(entries ...snap.Entry) snap.Digest {
	var w wire.Writer
	for i := range entries {
		if writeState(&w, &entries[i]); !entries[i].Digest.Known() {
			w.String(entries[i].Ref)
		}
	}
	return pack.Sum(w)
}

func partOf(path string, top snap.Entry) snap.Part {
	var ref wire.Writer
	writeEntry(&ref, &top)
	part := snap.Part{Path: path, Backend: snap.Copy, Ref: string(ref), Digest: digestOf(top), Totals: snap.Totals{Counted: true}}
	part.Totals.Add(&top)
	return part
}

func recordOf(id snap.ID, path string, top snap.Entry) snap.Snapshot {
	root := snap.Root{Path: path, Role: snap.Extra, Parts: []snap.Part{partOf(path, top)}}
	return snap.Snapshot{ID: id, Time: time.Now(), Trigger: snap.Manual, Roots: []snap.Root{root}}
}
