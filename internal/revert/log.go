package revert

import (
	"bytes"
	"path"

	"github.com/snapguard/snapguard/internal/merge"
)

// maxSplice bounds a log that is put together in memory.
const maxSplice = 256 << 20

// spliceLog takes back the cutting of a log that has only been appended to since. The
// result is the log as it was, and then the later lines. A log is a text file that is
// named as one, or that is too large to be merged.
func spliceLog(now state, r run) (log state, ok bool) {
	extension := path.Ext(r.before.path)
	isLog := extension == ".log" || extension == ".jsonl" || extension == ".out" || r.before.Size > merge.MaxSize
	if !isLog || r.after.Size >= min(r.before.Size, now.Size) || r.before.Size+now.Size > maxSplice {
		return state{}, false
	}
	var texts [3][]byte
	for i, s := range []state{r.after, now, r.before} {
		var err error
		if texts[i], err = s.read(); err != nil || bytes.IndexByte(texts[i], 0) >= 0 {
			return state{}, false
		}
	}
	later, appended := bytes.CutPrefix(texts[1], texts[0])
	if !appended {
		return state{}, false
	}
	log = fileState(append(texts[2], later...), now.Entry)
	mergeMetadata(log.Entry, r)
	return log, true
}
