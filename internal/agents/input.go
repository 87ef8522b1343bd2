package agents

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/snapguard/snapguard/internal/writes"
)

// The names that tools give to their arguments.
var (
	commandKeys = []string{"command", "cmd"}
	patchKeys   = []string{"patchText", "patch", "input"}
	fileKeys    = []string{"file_path", "filePath", "notebook_path", "path"}
	dirKeys     = []string{"workdir", "dir_path", "directory", "working_directory", "cwd"}
)

// readInput returns the command or the paths in a tool's input, and never the text
// that an edit writes. dir is the agent's current directory.
func readInput(input json.RawMessage, dir string) writes.Call {
	var fields map[string]json.RawMessage
	if json.Unmarshal(input, &fields) != nil {
		fields = map[string]json.RawMessage{"command": input}
	}
	call := writes.Call{Dir: dir}
	if own := firstText(fields, dirKeys); filepath.IsAbs(own) {
		call.Dir = cleanDir(own)
	} else if dir != "" {
		call.Dir = cleanDir(filepath.Join(dir, own))
	}

	command := firstText(fields, commandKeys)
	for _, text := range []string{command, firstText(fields, patchKeys)} {
		if strings.HasPrefix(text, "*** Begin Patch") {
			call.Files = writes.PatchedFiles(text)
			return call
		}
	}
	if command != "" {
		call.Script = command
		return call
	}
	for _, key := range commandKeys {
		var argv []string
		if json.Unmarshal(fields[key], &argv) == nil && len(argv) > 0 {
			call.Argv = argv
			return call
		}
	}
	if file := firstText(fields, fileKeys); file != "" {
		call.Files = []string{file}
	}
	return call
}

// firstText returns the first of some fields that is a string with something in it.
// One that the shortener has cut ends in cutMark, so that no word or path that was
// cut short is taken for another.
func firstText(fields map[string]json.RawMessage, keys []string) string {
	for _, key := range keys {
		var text string
		if json.Unmarshal(fields[key], &text) != nil || strings.TrimSpace(text) == "" {
			continue
		}
		if len(fields[key]) > maxString {
			text += cutMark
		}
		return strings.TrimSpace(text)
	}
	return ""
}

// cutMark is in no path, and to a shell it is a value that cannot be known.
const cutMark = "${-}\x00"

// describe returns the label of a call. Paths are relative to the project, if they are in it.
func describe(call writes.Call, project string) string {
	switch {
	case call.Script != "":
		return call.Script
	case len(call.Argv) > 0:
		return strings.TrimSpace(strings.Join(call.Argv, " "))
	}
	var files []string
	for _, file := range call.Files {
		if project == "" {
			files = append(files, filepath.Clean(file))
		} else {
			files = append(files, strings.TrimPrefix(file, project+"/"))
		}
	}
	return strings.Join(files, ", ")
}
