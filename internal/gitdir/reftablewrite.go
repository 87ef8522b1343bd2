package gitdir

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// A record is what a table holds for one key. Kind zero deletes the key.
type record struct {
	kind  int
	value []byte
}

// update returns one more table, and then the list that names it.
func (t *reftable) update(gitDir string, format Format, updates []RefUpdate) ([]File, error) {
	first := t.lastUpdate + 1
	last := first
	refs, logs := map[string]record{}, map[string]record{}
	for _, u := range updates {
		refs[u.Name] = refRecord(u.Value)
		if u.ReplaceLog {
			for update := range t.logs[u.Name] {
				logs[logKey(u.Name, update)] = record{}
			}
		}
		for i, e := range u.Log {
			logs[logKey(u.Name, first+uint64(i))] = logRecord(e, format)
			last = max(last, first+uint64(i))
		}
	}
	table, err := encodeTable(format, first, last, refs, logs)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("0x%012x-0x%012x-%08x.ref", first, last, crc32.ChecksumIEEE(table))
	list := strings.Join(append(slices.Clone(t.names), name), "\n") + "\n"
	return []File{{gitDir + "/reftable/" + name, table}, {gitDir + "/reftable/tables.list", []byte(list)}}, nil
}

// refRecord's value starts with a zero, which stands for the table's first update.
func refRecord(v RefValue) record {
	switch {
	case v == "":
		return record{0, []byte{0}}
	case v.Target() != "":
		return record{3, appendCounted([]byte{0}, v.Target())}
	}
	return record{1, append([]byte{0}, v.ID()...)}
}

func logKey(name string, update uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(name+"\x00"), ^update))
}

func logRecord(e LogEntry, format Format) record {
	value := []byte(format.orZero(e.Old) + format.orZero(e.New))
	value = appendCounted(appendCounted(value, e.Name), e.Email)
	value = binary.BigEndian.AppendUint16(appendNumber(value, int(e.Time)), uint16(e.Zone))
	return record{1, appendCounted(value, e.Message+"\n")}
}

// encodeTable writes one block of refs and at most one of logs, so the table
// needs no index. Git rewrites it in blocks of the usual size when it compacts.
func encodeTable(format Format, first, last uint64, refs, logs map[string]record) ([]byte, error) {
	const usualBlock, maxBlock = 4096, 1<<24 - 1
	header := binary.BigEndian.AppendUint64([]byte("REFT\x01\x00\x00\x00"), first)
	header = binary.BigEndian.AppendUint64(header, last)
	if format == SHA256 {
		header[4] = 2
		header = append(header, "s256"...)
	}
	// The first block counts the file's header as its own.
	out := appendBlock(slices.Clone(header), 'r', refs)
	logBlock := appendBlock(nil, 'g', logs)
	size := max(usualBlock, len(out), len(logBlock))
	if size > maxBlock {
		return nil, errors.New("too many refs to change in one reftable")
	}
	putUint24(header[5:], size)
	copy(out, header)
	logsAt := 0
	if len(logs) > 0 {
		logsAt = len(out)
		buffer := bytes.NewBuffer(append(out, logBlock[:4]...))
		deflater := zlib.NewWriter(buffer)
		_, err := deflater.Write(logBlock[4:])
		if err := errors.Join(err, deflater.Close()); err != nil {
			return nil, err
		}
		out = buffer.Bytes()
	}
	footer := header
	// Of the index of refs, objects, their index, logs and their index, there are only logs.
	for _, position := range []int{0, 0, 0, logsAt, 0} {
		footer = binary.BigEndian.AppendUint64(footer, uint64(position))
	}
	return appendWords(append(out, footer...), crc32.ChecksumIEEE(footer)), nil
}

// appendBlock writes a block that counts its offsets from the start of out.
// Every key is spelled out, so a search may start at any of them.
func appendBlock(out []byte, kind byte, records map[string]record) []byte {
	const restartEvery = 256 // Few enough for their count to fit its field.
	start := len(out)
	out = append(out, kind, 0, 0, 0)
	var restarts []byte
	for i, key := range slices.Sorted(maps.Keys(records)) {
		if i%restartEvery == 0 {
			restarts = append(restarts, 0, 0, 0)
			putUint24(restarts[len(restarts)-3:], len(out))
		}
		out = appendNumber(append(out, 0), len(key)<<3|records[key].kind)
		out = append(append(out, key...), records[key].value...)
	}
	out = binary.BigEndian.AppendUint16(append(out, restarts...), uint16(len(restarts)/3))
	putUint24(out[start+1:], len(out))
	return out
}

func putUint24(to []byte, value int) {
	to[0], to[1], to[2] = byte(value>>16), byte(value>>8), byte(value)
}
