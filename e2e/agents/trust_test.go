//go:build agents

package agents

import (
	"encoding/json"
	"fmt"

	"github.com/snapguard/snapguard/internal/testing/world"
)

// trustCodexHooks does what a user does at Codex's /hooks: it trusts each hook,
// under the key and the hash that Codex itself gives for it.
func trustCodexHooks(w *world.World) {
	w.T.Helper()
	cmd := w.Shell("exec codex app-server")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	server := w.Start(cmd)
	fmt.Fprintln(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
	fmt.Fprintln(in, `{"method":"initialized"}`)
	fmt.Fprintln(in, `{"id":2,"method":"hooks/list","params":{}}`)
	var answer struct {
		ID     int
		Result struct {
			Data []struct {
				Hooks []struct{ Key, CurrentHash, TrustStatus string }
			}
		}
	}
	for decoder := json.NewDecoder(out); answer.ID != 2; {
		if err := decoder.Decode(&answer); err != nil {
			w.T.Fatalf("%v: %s", err, server.Wait())
		}
	}
	in.Close()
	server.Wait()
	config := w.Read("~/.codex/config.toml")
	for _, hook := range answer.Result.Data[0].Hooks {
		if hook.TrustStatus != "trusted" {
			config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", hook.Key, hook.CurrentHash)
		}
	}
	w.Write("~/.codex/config.toml", config)
}
