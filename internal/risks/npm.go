package risks

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
	"github.com/snapguard/snapguard/snap"
)

// maxJSON allows for ~/.claude.json, which grows with use.
const maxJSON = 64 << 20

// decode leaves empty whatever is missing or has another type. Keys are kept
// in a map, since a struct would also take "Scripts" for "scripts".
func decode[T any](text, key string) (value T) {
	var object map[string]json.RawMessage
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &object)
	_ = json.Unmarshal(object[key], &value)
	return value
}

var installEvents = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"}

func installScripts(f *file) string {
	if !f.written() {
		return ""
	}
	before := decode[map[string]string](f.oldText(maxRead), "scripts")
	after := decode[map[string]string](f.newText(maxRead), "scripts")
	for _, event := range installEvents {
		if after[event] != "" && after[event] != before[event] {
			return "its " + event + " script runs at the next install"
		}
	}
	return ""
}

func mcpServers(f *file) string {
	if !f.written() && !f.lost() {
		return ""
	}
	before, after := serversIn(f.oldText(maxJSON)), serversIn(f.newText(maxJSON))
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if !reflect.DeepEqual(before[key], after[key]) {
			name, _, _ := strings.Cut(key, "\x00")
			return "your agent will start the MCP server " + textfmt.Quote(textfmt.Clip(name, 30))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[key]; !stays && f.After.Gap == 0 {
			name, _, _ := strings.Cut(key, "\x00")
			return "your agent has lost the MCP server " + textfmt.Quote(textfmt.Clip(name, 30))
		}
	}
	return ""
}

// serversIn returns the servers in an agent's state file by name and project.
func serversIn(text string) map[string]any {
	servers := map[string]any{}
	maps.Copy(servers, decode[map[string]any](text, "mcpServers"))
	for project, state := range decode[map[string]json.RawMessage](text, "projects") {
		for name, server := range decode[map[string]any](string(state), "mcpServers") {
			servers[name+"\x00"+project] = server
		}
	}
	return servers
}

// editedPackage flags a file of an installed package that no install accounts for.
func editedPackage(f *file) string {
	const modules = "/node_modules/"
	if !f.written() || f.Type == snap.Metadata || strings.HasSuffix(f.name, ".pyc") {
		return ""
	}
	var edited bool
	if at := strings.LastIndex(f.Path, modules); at >= 0 {
		edited = f.editedInNodeModules(f.Path[:at+len(modules)], f.Path[at+len(modules):])
	} else {
		edited = f.editedInPython()
	}
	return when(edited, "edited, while its package stayed the same")
}

func (f *file) editedInNodeModules(modules, rest string) bool {
	name, inside, _ := strings.Cut(rest, "/")
	if strings.HasPrefix(name, "@") {
		var scoped string
		scoped, inside, _ = strings.Cut(inside, "/")
		name += "/" + scoped
	}
	switch {
	case name == ".bin":
		records := []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"}
		return f.Type != snap.Added && !slices.ContainsFunc(records, func(record string) bool { return f.rewritten(modules + record) })
	case inside == "" || strings.HasPrefix(name, "."): // The records and caches of tools.
		return false
	}
	dir := modules + name
	same, known := f.npm[dir]
	if !known {
		manifest := dir + "/package.json"
		version := func(r reader) string { return decode[string](r.read(manifest, maxRead), "version") }
		same = f.change(dir) != snap.Added && f.change(manifest) != snap.Added &&
			(!f.rewritten(manifest) || version(f.nearby.before) == version(f.nearby.after))
		f.npm[dir] = same
	}
	return same
}
