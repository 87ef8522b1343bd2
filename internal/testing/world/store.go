package world

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapguard/snapguard/internal/testing/testenv"
)

// StoreFilesWith returns the files of the store that hold some bytes as they are. Data that
// is compressed does not show, so a test first requires that it finds them.
func (w *World) StoreFilesWith(text string) (files []string) {
	w.T.Helper()
	testenv.Must(w.T, filepath.WalkDir(w.Store+"/sealed/store", func(path string, d fs.DirEntry, err error) error {
		var data []byte
		if err == nil && d.Type().IsRegular() && d.Name() != "reserve" && d.Name() != "snapguard" {
			data, err = os.ReadFile(path)
		}
		if bytes.Contains(data, []byte(text)) {
			files = append(files, path)
		}
		if errors.Is(err, fs.ErrNotExist) { // A session's helper may still be tidying up.
			return nil
		}
		return err
	}))
	return files
}

// StoreHas requires that a file of the store holds text.
func (w *World) StoreHas(text string) {
	w.T.Helper()
	if len(w.StoreFilesWith(text)) == 0 {
		w.T.Fatalf("no file of the store holds %q", text)
	}
}

// StoreLacks requires that no file of the store holds text.
func (w *World) StoreLacks(text string) {
	w.T.Helper()
	if files := w.StoreFilesWith(text); len(files) > 0 {
		w.T.Fatalf("%q is still in %q", text, files)
	}
}
