package exclude

import (
	"path"
	"slices"
	"strings"

	"github.com/snapguard/snapguard/snap"
)

// CacheHome returns the directory in home that XDG_CACHE_HOME names, or "". One
// that also holds settings or data is not taken for a cache.
func CacheHome(home string, getenv func(string) string) string {
	dir := path.Clean(getenv("XDG_CACHE_HOME"))
	kept := []string{
		home + "/.config", home + "/.local/share", home + "/.local/state",
		getenv("XDG_CONFIG_HOME"), getenv("XDG_DATA_HOME"), getenv("XDG_STATE_HOME"),
	}
	holds := func(other string) bool { return path.IsAbs(other) && snap.Within(path.Clean(other), dir) }
	if home == "" || !snap.Within(dir, home) || slices.ContainsFunc(kept, holds) {
		return ""
	}
	return dir
}

// DirPattern returns the pattern that matches just one directory in home.
func DirPattern(dir, home string) string {
	escapes := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	return "~" + escapes.Replace(strings.TrimPrefix(dir, home)) + "/"
}

// rebuildable is what home's snapshots leave out by default, because it can be
// downloaded or built again. An entry names the cache and never the tool's whole
// directory, where its credentials and settings are. Each ends in a literal
// name, which keeps matching to one look-up.
var rebuildable = []string{
	// Caches and trash.
	"~/.cache/",
	"~/.ccache/",
	"~/.thumbnails/",
	"~/.nv/ComputeCache/",
	"~/.nv/GLCache/",
	"~/.var/app/*/cache/",
	"~/snap/*/*/.cache/",
	"~/.local/share/baloo/",
	"~/.local/share/Trash/",

	// What browsers and Electron programs keep beside their settings.
	"~/.config/*/Cache/",
	"~/.config/*/CachedData/",
	"~/.config/*/CachedExtensionVSIXs/",
	"~/.config/*/Code Cache/",
	"~/.config/*/GPUCache/",
	"~/.config/*/GrShaderCache/",
	"~/.config/*/ShaderCache/",
	"~/.config/*/*/GPUCache/",
	"~/.config/**/Service Worker/CacheStorage/",
	"~/.config/**/Service Worker/ScriptCache/",

	// Package caches.
	"~/.npm/_cacache/",
	"~/.npm/_logs/",
	"~/.npm/_npx/",
	"~/.node-gyp/",
	"~/.yarn/berry/cache/",
	"~/.pnpm-store/",
	"~/.local/share/pnpm/store/",
	"~/.bun/install/cache/",
	"~/.cargo/git/",
	"~/.cargo/registry/",
	"~/go/pkg/mod/",
	"~/go/pkg/sumdb/",
	"~/.m2/repository/",
	"~/.m2/wrapper/dists/",
	"~/.gradle/caches/",
	"~/.gradle/daemon/",
	"~/.gradle/wrapper/dists/",
	"~/.ivy2/cache/",
	"~/.sbt/boot/",
	"~/.nuget/packages/",
	"~/.local/share/NuGet/http-cache/",
	"~/.conda/pkgs/",
	"~/anaconda3/pkgs/",
	"~/micromamba/pkgs/",
	"~/miniconda3/pkgs/",
	"~/miniforge3/pkgs/",
	"~/.bundle/cache/",
	"~/.composer/cache/",
	"~/.cabal/packages/",
	"~/.cabal/store/",
	"~/.stack/pantry/",
	"~/.stack/snapshots/",
	"~/.hex/packages/",
	"~/.pub-cache/git/",
	"~/.pub-cache/hosted/",
	"~/.julia/artifacts/",
	"~/.julia/compiled/",
	"~/.julia/packages/",
	"~/.opam/download-cache/",
	"~/.terraform.d/plugin-cache/",

	// Toolchains, and programs that install themselves.
	"~/.rustup/downloads/",
	"~/.rustup/tmp/",
	"~/.rustup/toolchains/",
	"~/.nvm/.cache/",
	"~/.nvm/versions/",
	"~/.volta/tools/image/",
	"~/.volta/tools/inventory/",
	"~/.local/share/fnm/node-versions/",
	"~/.pyenv/versions/",
	"~/.local/share/uv/python/",
	"~/.rbenv/versions/",
	"~/.rvm/rubies/",
	"~/.asdf/downloads/",
	"~/.asdf/installs/",
	"~/.local/share/mise/downloads/",
	"~/.local/share/mise/installs/",
	"~/.sdkman/candidates/",
	"~/.gradle/jdks/",
	"~/.dotnet/sdk/",
	"~/.dotnet/shared/",
	"~/.ghcup/ghc/",
	"~/.stack/programs/",
	"~/.elan/toolchains/",
	"~/.platformio/packages/",
	"~/Android/Sdk/",
	"~/.vscode-server/bin/",
	"~/.vscode-server/cli/",
	"~/.cursor-server/bin/",
	"~/.local/share/JetBrains/Toolbox/apps/",
	"~/.local/share/flatpak/app/",
	"~/.local/share/flatpak/repo/",
	"~/.local/share/flatpak/runtime/",
	"~/.codex/packages/",

	// Container and machine images. An engine's storage goes as a whole: its
	// database is of no use without its layers.
	"~/.local/share/containers/storage/",
	"~/.local/share/containerd/",
	"~/.local/share/docker/",
	"~/.docker/desktop/vms/",
	"~/.minikube/cache/",
	"~/.vagrant.d/boxes/",
}
