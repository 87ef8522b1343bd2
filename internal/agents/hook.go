package agents

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/internal/textfmt"
)

// A Hook is how an agent reaches snapguard. Its paths are absolute.
type Hook struct {
	// Binary is the store's copy of snapguard, which outlives the home directory.
	Binary, Store string
	// Config is empty unless the user named a configuration file.
	Config string
	// Tell lets the hook speak when a call has lost something. Install then adds the skill too.
	Tell bool
}

// harmless ends the hook's command. A status such as 127, from a missing
// binary, would block the agent's tool, and output could reach the model.
const harmless = " >/dev/null 2>&1 || true"

// tellFlag is the last word of a hook that may speak, and harmlessAloud follows it.
const tellFlag, harmlessAloud = "--tell", " 2>/dev/null || true"

// manifest serves for a plugin and for an extension.
const manifest = `{
  "name": "snapguard",
  "version": "1.0.0",
  "description": "Takes a checkpoint before each tool call that can write."
}
`

func (h Hook) check() error {
	for _, path := range []string{h.Binary, h.Store, h.Config} {
		if strings.HasPrefix(textfmt.Shell(path), "$'") {
			return fmt.Errorf("an agent's settings cannot hold the path %s; use one of printable characters", textfmt.Quote(path))
		}
	}
	return nil
}

func (a *Agent) argv(h Hook) []string {
	words := []string{h.Binary, "hook", a.Name, "--store", h.Store}
	if h.Config != "" {
		words = append(words, "--config", h.Config)
	}
	if h.Tell {
		words = append(words, tellFlag)
	}
	return words
}

func (a *Agent) command(h Hook) string {
	if h.Tell {
		return textfmt.Command(a.argv(h)) + harmlessAloud
	}
	return textfmt.Command(a.argv(h)) + harmless
}

// eventsOf returns the events that a hook is registered for. A silent one is
// complete without Asking.
func (a *Agent) eventsOf(h Hook) []event {
	return slices.DeleteFunc(slices.Clone(a.events), func(e event) bool { return e.kind == Asking && !h.Tell })
}

// wrote reports whether a hook's command is snapguard's, for any store.
func (a *Agent) wrote(command string) bool {
	endsAsOurs := strings.HasSuffix(command, harmless) || strings.HasSuffix(command, tellFlag+harmlessAloud)
	return endsAsOurs && strings.Contains(command, " hook "+a.Name+" --store ")
}

// group is the hook as an element of an event's list, in JSON.
func (a *Agent) group(h Hook) string {
	if a.flat != "" {
		return fmt.Sprintf(a.flat, literal(a.command(h)), a.timeout)
	}
	return fmt.Sprintf(`{"hooks":[{"type":"command","command":%s,"timeout":%d}]}`, literal(a.command(h)), a.timeout)
}

// hooksFile is a hooks.json that holds this hook alone.
func (a *Agent) hooksFile(h Hook) string {
	var lists []string
	for _, e := range a.eventsOf(h) {
		lists = append(lists, "    "+literal(e.name)+": ["+a.group(h)+"]")
	}
	version := ""
	if a.flat != "" {
		version = "  \"version\": 1,\n"
	}
	return "{\n" + version + "  \"hooks\": {\n" + strings.Join(lists, ",\n") + "\n  }\n}\n"
}

// extensionDir must not stay behind without its manifest.
const extensionDir = "extensions/snapguard"

// extension returns the files of an extension in Gemini CLI's layout.
func extension(manifestName string) func(*Agent, Hook) []file {
	return func(a *Agent, h Hook) []file {
		return []file{{extensionDir + "/hooks/hooks.json", a.hooksFile(h)}, {extensionDir + "/" + manifestName, manifest}}
	}
}

//go:embed send.js
var sendSource string

// script is a plugin in JavaScript: send.js, and then the agent's own part.
func (a *Agent) script(source string, h Hook) string {
	return strings.Replace(sendSource, "HOOK_COMMAND", a.argvLiteral(h), 1) + source
}

func (a *Agent) argvLiteral(h Hook) string {
	words := a.argv(h)
	for i := range words {
		words[i] = literal(words[i])
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// literal quotes s for JSON, and so for TOML and JavaScript.
func literal(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}
