#!/bin/sh
# Tests snapguard with the real agents, in a network namespace that has only
# loopback. Arguments go to go test. The first run installs the agents from npm,
# which takes 2 GB. Qwen Code needs Node.js 22: if yours is older, micromamba gets
# that from conda-forge.
set -eu
cd "$(dirname "$0")/../.."
packages='@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5'
packages="$packages @github/copilot@1.0.102 @qwen-code/qwen-code@0.24.4 @mariozechner/pi-coding-agent@0.73.1"

# Not under $HOME: run as root, the tests drop to a user who cannot read it.
dir=${SNAPGUARD_AGENTS_CACHE:-/var/tmp/snapguard-agents-$(id -u)}
umask 022
mkdir -p "$dir"
[ -O "$dir" ] || { echo "$dir belongs to another user; set SNAPGUARD_AGENTS_CACHE" >&2; exit 1; }
if [ "$(cat "$dir/installed" 2>/dev/null)" != "$packages" ]; then
	# shellcheck disable=SC2086 # one word for each package
	npm install --prefix "$dir" --no-audit --no-fund --no-package-lock --save-exact $packages >&2
	echo "$packages" >"$dir/installed"
fi
if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
	node=$dir/node-22.22.3
	if [ ! -e "$node/installed" ]; then
		rm -rf "$node"
		micromamba create --yes --quiet --always-copy --prefix "$node" --override-channels --channel conda-forge nodejs=22.22.3 >&2
		touch "$node/installed"
	fi
	export SNAPGUARD_TEST_NEW_NODE="$node/bin/node"
fi
export SNAPGUARD_TEST_AGENTS="$dir/node_modules/.bin"

go list -deps -test -tags agents ./cmd/snapguard ./e2e/agents >/dev/null # fetches modules while there is a network
# The package's other tests need no agent, and make test runs them.
tests=$(scripts/tagged-tests.sh agents e2e/agents)
set -- scripts/go-test.sh -tags agents -parallel "$(nproc)" -run "$tests" ./e2e/agents "$@"
offline='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"'
if [ "$(id -u)" = 0 ]; then
	exec unshare --net sh -c "$offline" sh "$@"
fi
exec unshare --net --map-root-user sh -c "$offline" sh unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
