// Package vault is a second store, to which a user can add and from which they cannot
// remove. The server is listen.go, server.go, requests.go, accept.go and keep.go, and trusts
// nothing that it is sent. The client is the rest. docs/format.md describes the protocol.
package vault

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/snapguard/snapguard/internal/storage/pack"
	"github.com/snapguard/snapguard/internal/storage/wire"
)

// Each side's first frame has the greeting and the version.
const (
	greeting = "snapguard vault"
	version  = 1
)

// A kind is the first byte of a frame. There is no request that deletes.
type kind byte

// The values are part of the protocol. An answer is kindOK or kindRefused, except
// that put and ping have none, and get has one for each blob.
const (
	kindHello kind = iota + 1
	kindList
	kindBase
	kindHave
	kindPut
	kindCommit
	kindGet
	kindPing
	kindFinish
	kindOK
	kindRefused
)

const (
	idSize = len(pack.ID{})
	// maxIDs is how many blobs one request may name.
	maxIDs = 4096
	// maxRecord is the size of the largest snapshot's record.
	maxRecord = 128 << 10
	// maxFrame is the size of a put of the largest blob.
	maxFrame = idSize + pack.MaxRecord
	// listPage is the size past which an answer to list takes no more records.
	listPage = 512 << 10
	// frameTime is how long a frame may take to come, or to be taken. A client that has
	// nothing to say pings.
	frameTime = 2 * time.Minute
	// checkTime is how long the server works on one commit.
	checkTime = 10 * time.Minute
)

// A Reason says why a vault refuses. The values are part of the protocol.
type Reason string

// The reasons.
const (
	Full       Reason = "full"
	Busy       Reason = "busy"
	WrongUser  Reason = "wrong-user"
	BadVersion Reason = "version"
	// BadRequest is a frame that no client of this version sends, and BadSnapshot
	// a record or a tree that is not whole and true.
	BadRequest  Reason = "bad-request"
	BadSnapshot Reason = "bad-snapshot"
	IDTaken     Reason = "id-taken"
	LabelTaken  Reason = "label-taken"
	// Broken is a failure of the vault's own.
	Broken Reason = "broken"
)

// A RefusedError is a vault's answer. Detail is the vault's own words.
type RefusedError struct {
	Reason Reason
	Detail string
}

func (e *RefusedError) Error() string { return string(e.Reason) + ": " + e.Detail }

func refuse(why Reason, format string, args ...any) *RefusedError {
	return &RefusedError{Reason: why, Detail: fmt.Sprintf(format, args...)}
}

// ReasonOf returns why the vault refused, or "" if err is no refusal.
func ReasonOf(err error) Reason {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Reason
	}
	return ""
}

var errLongFrame = errors.New("a frame is longer than the limit")

// A link carries frames: a kind, the body's length as a u32, and the body. One goroutine
// may read while another writes.
type link struct {
	conn net.Conn
	in   *bufio.Reader
	out  *bufio.Writer
	body []byte
	// patience is how long a write may take.
	patience time.Duration
}

func newLink(conn net.Conn, patience time.Duration) *link {
	const buffer = 128 << 10
	return &link{conn: conn, in: bufio.NewReaderSize(conn, buffer), out: bufio.NewWriterSize(conn, buffer), patience: patience}
}

// read returns a frame that comes whole within a time. Its body is good until the next read.
func (l *link) read(within time.Duration) (kind, []byte, error) {
	_ = l.conn.SetReadDeadline(time.Now().Add(within)) // If the connection is closed, reading fails too.
	var head [5]byte
	if _, err := io.ReadFull(l.in, head[:]); err != nil {
		return 0, nil, err
	}
	length := binary.LittleEndian.Uint32(head[1:])
	if length > uint32(maxFrame) {
		return 0, nil, errLongFrame
	}
	l.body = slices.Grow(l.body[:0], int(length))[:length]
	_, err := io.ReadFull(l.in, l.body)
	return kind(head[0]), l.body, err
}

// write queues a frame whose body is the pieces, end to end.
func (l *link) write(k kind, pieces ...[]byte) error {
	_ = l.conn.SetWriteDeadline(time.Now().Add(l.patience)) // As in read.
	var length int
	for _, piece := range pieces {
		length += len(piece)
	}
	_, err := l.out.Write(binary.LittleEndian.AppendUint32([]byte{byte(k)}, uint32(length)))
	for _, piece := range pieces {
		_, err = l.out.Write(piece) // An earlier error is returned again.
	}
	return err
}

// send is write, and then waits until all that is queued has gone.
func (l *link) send(k kind, body []byte) error {
	if err := l.write(k, body); err != nil {
		return err
	}
	return l.out.Flush()
}

func encodeIDs(ids []pack.ID) []byte {
	body := make([]byte, 0, len(ids)*idSize)
	for i := range ids {
		body = append(body, ids[i][:]...)
	}
	return body
}

func decodeIDs(body []byte) ([]pack.ID, error) {
	if len(body)%idSize != 0 || len(body) > maxIDs*idSize {
		return nil, refuse(BadRequest, "a request names at most %d blobs", maxIDs)
	}
	var ids []pack.ID
	for id := range slices.Chunk(body, idSize) {
		ids = append(ids, pack.ID(id))
	}
	return ids, nil
}

func encodeHello() []byte {
	var w wire.Writer
	w.String(greeting)
	w.Uint(version)
	return w
}
