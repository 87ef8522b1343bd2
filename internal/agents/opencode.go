package agents

import (
	_ "embed"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

//go:embed opencode.js
var opencodeSource string

func (a *Agent) opencodePlugin(h Hook) string {
	words := a.argv(h)
	for i := range words {
		words[i] = literal(words[i])
	}
	return strings.Replace(opencodeSource, "HOOK_COMMAND", "["+strings.Join(words, ", ")+"]", 1)
}

// attachOpencode adds a plugin to the configuration that opencode takes from
// its environment, and keeps what the user has there.
func attachOpencode(a *Agent, h Hook, run *launch) error {
	const variable, name = "OPENCODE_CONFIG_CONTENT", "snapguard.js"
	address := literal((&url.URL{Scheme: "file", Path: filepath.Join(run.dir, name)}).String())
	doc, err := parseDocument([]byte(run.getenv(variable)))
	if err == nil && !strings.Contains(doc.text, address) {
		err = doc.add([]string{"plugin"}, address)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be added to: %w", variable, err)
	}
	run.setenv(variable, doc.text)
	return run.write(file{name, a.opencodePlugin(h)})
}
