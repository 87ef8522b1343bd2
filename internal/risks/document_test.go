package risks

import "testing"

func TestOverwritten(t *testing.T) {
	const rewrite = `for f in $files; do put $f new; done`
	const write = `; for f in $files; do put $f; done`
	checkRule(t, Overwritten, []example{
		{"replaced", "put ~/Documents/thesis.md", "put ~/Documents/thesis.md other", "~/Documents/thesis.md"},
		{"added to", "put ~/todo", "echo more >>~/todo", "~/todo"},
		{"in the workspace", "put notes", "put notes other", ""},
		{"new, deleted or moved", "put ~/a; put ~/b", "rm ~/a; mv ~/b ~/c; put ~/d", ""},
		{"only its mode", "put ~/a", "chmod 600 ~/a", ""},
		{"hidden", `files=$(echo ~/.config/app/state ~/.wget-hsts ~/notes/.obsidian/workspace.json)` + write, rewrite, ""},
		{"logs and caches", `files=$(echo ~/run.log ~/run.log.1 ~/nohup.out ~/app/logs/today ~/app/cache/x ~/snap/app/x)` + write, rewrite, ""},
		{"installed", "put ~/app/node_modules/dep/index.js", "put ~/app/node_modules/dep/index.js other", ""},
		{"a database in use", `put ~/a.db 'SQLite format 3\0 old'`, `put ~/a.db 'SQLite format 3\0 newer'`, ""},
		{"a database replaced", `put ~/a.db 'SQLite format 3\0 old'`, `put ~/a.db text`, "~/a.db"},
	})
}
