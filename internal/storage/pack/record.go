// Package pack keeps blobs by the hash of their bytes, compressed and
// checksummed, in large immutable files. Any number of processes may read and
// add at once. It imports snap and leaf packages only.
package pack

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/blake3"

	"github.com/snapguard/snapguard/internal/storage/wire"
	"github.com/snapguard/snapguard/snap"
)

// An ID is the BLAKE3 hash of a blob.
type ID = snap.Digest

// Sum returns the ID of a blob.
func Sum(blob []byte) ID { return blake3.Sum256(blob) }

// MaxBlob is the size of the largest blob.
const MaxBlob = 2 << 20

// A record is one blob in a pack: the stored and the plain length, the stored
// bytes, and a checksum of all three. Equal lengths mean no compression.
const (
	recordHead     = 8
	recordOverhead = recordHead + 4
)

// Workers is how many blobs are compressed or expanded at once.
func Workers() int { return min(runtime.GOMAXPROCS(0), 8) }

var (
	encoder = sync.OnceValues(func() (*zstd.Encoder, error) { return newEncoder(zstd.SpeedFastest, Workers()) })
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(Workers()),
			zstd.WithDecoderMaxMemory(MaxBlob), zstd.WithDecodeAllCapLimit(true))
	})
	// records holds buffers for records on their way to or from the disk.
	records = sync.Pool{New: func() any { return new([]byte) }}
)

func newEncoder(level zstd.EncoderLevel, workers int) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(workers), zstd.WithWindowSize(MaxBlob), zstd.WithLowerEncoderMem(true))
}

// Compression says how a blob is stored.
type Compression uint8

const (
	// Plain is for directories, which are mostly hashes and are read by every capture.
	Plain Compression = iota
	// Compressed is zstd.
	Compressed
	// Fast is S2, which takes less than half the time and a third more room, until it is repacked.
	Fast
)

// fastMark comes before an S2 block. No zstd frame starts with it.
const fastMark = 's'

// IsFast reports whether a record, which may be anything, claims to hold an S2 block.
func IsFast(record []byte) bool {
	return len(record) > recordOverhead && record[recordHead] == fastMark &&
		binary.LittleEndian.Uint32(record) != binary.LittleEndian.Uint32(record[4:])
}

func encodeRecord(buf, blob []byte, compression Compression) ([]byte, error) {
	buf = append(buf[:0], make([]byte, recordHead)...)
	if compression == Fast {
		buf = slices.Grow(append(buf, fastMark), s2.MaxEncodedLen(len(blob)))
		block := s2.Encode(buf[len(buf):cap(buf)], blob)
		if 1+len(block) < len(blob) {
			return sealRecord(buf[:len(buf)+len(block)], blob), nil
		}
		// A plain record is never repacked, so zstd has its turn now.
		buf = buf[:recordHead]
	}
	if compression == Plain {
		return sealRecord(append(buf, blob...), blob), nil
	}
	enc, err := encoder()
	if err != nil {
		return nil, err
	}
	return sealRecord(enc.EncodeAll(blob, buf), blob), nil
}

// sealRecord completes a record that has room for its head, and its stored bytes. If
// those are no shorter than the blob, the blob takes their place.
func sealRecord(buf, blob []byte) []byte {
	if len(buf)-recordHead >= len(blob) {
		buf = append(buf[:recordHead], blob...)
	}
	binary.LittleEndian.PutUint32(buf, uint32(len(buf)-recordHead))
	binary.LittleEndian.PutUint32(buf[4:], uint32(len(blob)))
	return wire.AppendCRC(buf, 0)
}

// recordLength returns the length of the sound record that data starts with, or zero.
func recordLength(data []byte) int {
	if len(data) < recordOverhead {
		return 0
	}
	stored, plain := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
	if stored == 0 || stored > plain || plain > MaxBlob || int(stored)+recordOverhead > len(data) {
		return 0
	}
	_, ok := wire.CheckCRC(data[:stored+recordOverhead])
	if !ok {
		return 0
	}
	return int(stored) + recordOverhead
}

// decodeRecord returns the blob in a sound record, in buf if that is large enough.
func decodeRecord(buf, record []byte) ([]byte, error) {
	stored, plain := record[recordHead:len(record)-4], int(binary.LittleEndian.Uint32(record[4:]))
	if len(stored) == plain {
		return append(buf[:0], stored...), nil
	}
	if IsFast(record) {
		return decodeFast(buf, stored[1:], plain)
	}
	dec, err := decoder()
	if err != nil {
		return nil, err
	}
	const slack = 64 // The decoder's fast path writes a little past the end.
	blob, err := dec.DecodeAll(stored, slices.Grow(buf[:0], plain+slack))
	if err != nil || len(blob) != plain {
		return nil, errUndecodable
	}
	return blob, nil
}

var errUndecodable = fmt.Errorf("%w: a blob does not decompress", snap.ErrDamaged)

func decodeFast(buf, block []byte, plain int) ([]byte, error) {
	// The decoder would allocate whatever length the block claims.
	if claimed, err := s2.DecodedLen(block); err != nil || claimed != plain {
		return nil, errUndecodable
	}
	blob, err := s2.Decode(slices.Grow(buf[:0], plain), block)
	if err != nil {
		return nil, errUndecodable
	}
	return blob, nil
}

// scan finds the sound records in a pack whose table is damaged.
func scan(data []byte) []slot {
	var slots []slot
	var blob []byte
	for at := 0; at < len(data); {
		n := recordLength(data[at:])
		if n == 0 {
			at++
			continue
		}
		var err error
		blob, err = decodeRecord(blob, data[at:at+n])
		if err == nil {
			slots = append(slots, slot{id: Sum(blob), offset: uint32(at), length: uint32(n)})
		}
		at += n
	}
	return slots
}
