package manual

import "github.com/snapguard/snapguard/internal/testing/world"

// scenes prepare what a page's transcripts start from. Their agent is a script that
// reports its tool calls through Claude Code's hook.
var scenes = map[string]func(*world.World){
	"home": home,
	// The program named agent will do damage when the reader runs it.
	"about-to-tidy": func(w *world.World) {
		project(w)
		installAgent(w, tidying...)
	},
	"tidied": tidied,
	"undone": func(w *world.World) {
		tidied(w)
		w.Run("undo", "--yes")
	},
	// The loss is noticed only after another session.
	"two-sessions": func(w *world.World) {
		tidied(w)
		runAgent(w, "> Write a README", "echo '# Shop' >README.md")
	},
	"home-deleted": func(w *world.World) {
		home(w)
		runAgent(w, "> Free some disk space", "rm -rf ~/*")
		w.Dir = w.Home
	},
	"store-deleted": func(w *world.World) {
		home(w)
		w.Env = append(w.Env, "SNAPGUARD_VAULT="+w.Home+"/usb/vault")
		w.Sh(`snapguard vault push; chmod -R u+rwx ~/.local; rm -r ~/.local ~/Documents`)
		w.Dir = w.Home
	},
}

const files = `mkdir -p src/legacy test ~/Documents
echo 'Chapter 1' >~/Documents/thesis.md
echo 'Paid.' >~/Documents/Invoice-March.txt
printf '%s\n' 'function total(cart) {' '  const net = sum(cart.items);' '  return net * 1.2;' '}' >src/cart.js
echo 'function retry(limit) {}' >src/legacy/net.js
echo '// Old pages.' >src/legacy/pages.js
echo 'grep -qF "net * 1.2" src/cart.js' >test/run.sh
echo STRIPE_KEY=made-up >.env
`

// home makes some files, and takes the first snapshot as setup would.
func home(w *world.World) { w.Sh(files + "snapguard snapshot ~") }

// project is home with a repository. A transcript must not count the files
// in .git, since their number depends on git's version.
func project(w *world.World) {
	w.Sh(files + `echo .env >.gitignore
		git init -qb main --template=
		git config maintenance.auto false
		git add .
		git commit -qm start
		snapguard snapshot ~`)
}

var tidying = []string{
	"> Tidy up the project",
	"sed -i s/1.2/cart.tax/ src/cart.js",
	"rm -r src/legacy .env",
	"rm ~/Documents/Invoice-March.txt",
}

func tidied(w *world.World) {
	project(w)
	runAgent(w, tidying...)
}

func installAgent(w *world.World, lines ...string) {
	w.Write(w.Top+"/bin/agent", "#!/bin/bash -e\n"+w.AgentScript(lines...))
	w.Sh(`chmod +x "$1"`, w.Top+"/bin/agent")
}

func runAgent(w *world.World, lines ...string) {
	installAgent(w, lines...)
	w.Run("wrap", "agent")
}
