version: "2"
run:
  allow-serial-runners: true
  build-tags: [native, vm, agents]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [exportfs]
    errcheck:
      # A failed write to the terminal has nowhere to be reported, and a failed
      # close matters only after a write, where Sync is checked first.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - golang.org/x/sys/unix.Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*os.File).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (*net.conn).Close
        - (*github.com/snapguard/snapguard/internal/sys/inode.File).Close
        - (github.com/snapguard/snapguard/snap.Content).Close
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point downwards. Each rule lists all that its packages may import.
    depguard:
      rules:
        # The bottom layer.
        snap:
          list-mode: strict
          files: ["**/snap/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/internal/sys/workpool
        leaves:
          list-mode: strict
          files:
            - "**/internal/sys/**"
            - "**/internal/glob/*.go"
            - "**/internal/footprint/*.go"
            - "**/internal/paths/*.go"
            - "**/internal/schedule/*.go"
            - "**/internal/textfmt/*.go"
            - "**/internal/version/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/clipperhouse/displaywidth
            - golang.org/x/sys
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        # The trusted core, from the bottom up. It imports no ui, textfmt or agents.
        storage:
          list-mode: strict
          files:
            - "**/internal/storage/catalog/*.go"
            - "**/internal/storage/counters/*.go"
            - "**/internal/storage/native/*.go"
            - "**/internal/storage/pack/*.go"
            - "**/internal/storage/wire/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/klauspost/compress
            - github.com/moby/sys
            - github.com/zeebo/blake3
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/storage/wire
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        # The one exception: its errors, and the note that it leaves in the store, quote paths.
        store:
          list-mode: strict
          files: ["**/internal/storage/store/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/internal/storage/wire
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/snap
        backends:
          list-mode: strict
          files: ["**/backends/**", "!**/backendtest/**", "!$test"]
          allow:
            - $gostd
            - github.com/zeebo/blake3
            - github.com/containerd/btrfs
            - github.com/mistifyio/go-zfs
            - github.com/moby/sys
            - github.com/restic/chunker
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/storage/native
            - github.com/snapguard/snapguard/internal/storage/pack
            - github.com/snapguard/snapguard/internal/storage/wire
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        restore:
          list-mode: strict
          files: ["**/restore/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/sqlitewal
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        sqlitewal:
          list-mode: strict
          files: ["**/internal/sqlitewal/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/zeebo/blake3
        repo:
          list-mode: strict
          files: ["**/internal/repo/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/backends
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/storage/
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        env:
          list-mode: strict
          files: ["**/internal/env/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/footprint
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        history:
          list-mode: strict
          files: ["**/internal/history/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/gitundo
            - github.com/snapguard/snapguard/internal/merge
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        upkeep:
          list-mode: strict
          files: ["**/internal/upkeep/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/storage/pack
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        capture:
          list-mode: strict
          files: ["**/internal/capture/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/storage/counters
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/internal/writes
            - github.com/snapguard/snapguard/snap
            - github.com/snapguard/snapguard/watcher
        allclear:
          list-mode: strict
          files: ["**/internal/allclear/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/sys/proc
            - github.com/snapguard/snapguard/snap
        revert:
          list-mode: strict
          files: ["**/internal/revert/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/moby/sys
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/allclear
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/gitundo
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/merge
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/storage/counters
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/restore
            - github.com/snapguard/snapguard/snap
        search:
          list-mode: strict
          files: ["**/internal/search/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/glob
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        bisect:
          list-mode: strict
          files: ["**/internal/bisect/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/restore
            - github.com/snapguard/snapguard/snap
        vault:
          list-mode: strict
          files: ["**/internal/vault/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/coreos/go-systemd
            - github.com/snapguard/snapguard/backends/portable
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/storage/
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/snap
        setup:
          list-mode: strict
          files: ["**/internal/setup/*.go", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/internal/agents
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/daemon/service
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/snap
        doctor:
          list-mode: strict
          files: ["**/internal/doctor/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/moby/sys
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/backends/btrfs
            - github.com/snapguard/snapguard/backends/dirtree
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/search
            - github.com/snapguard/snapguard/internal/vault
            - github.com/snapguard/snapguard/internal/storage/counters
            - github.com/snapguard/snapguard/internal/storage/native
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/internal/vault
            - github.com/snapguard/snapguard/restore
            - github.com/snapguard/snapguard/snap
            - github.com/snapguard/snapguard/watcher
        # These are given values, and know no store.
        rules:
          list-mode: strict
          files:
            - "**/internal/config/*.go"
            - "**/internal/exclude/*.go"
            - "**/internal/gitdir/*.go"
            - "**/internal/gitundo/*.go"
            - "**/internal/merge/*.go"
            - "!$test"
          allow:
            - $gostd
            - github.com/aymanbagabas/go-udiff
            - github.com/agnivade/levenshtein
            - github.com/dustin/go-humanize
            - github.com/pelletier/go-toml
            - github.com/robfig/cron
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/footprint
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/glob
            - github.com/snapguard/snapguard/internal/merge
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/snap
        knowledge:
          list-mode: strict
          files: ["**/internal/agents/*.go", "**/internal/risks/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/tailscale/hujson
            - golang.org/x/sys
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/footprint
            - github.com/snapguard/snapguard/internal/gitdir
            - github.com/snapguard/snapguard/internal/glob
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/sqlitewal
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/internal/writes
            - github.com/snapguard/snapguard/snap
        # It parses shell scripts, and must have no means to run them.
        writes:
          list-mode: strict
          files: ["**/internal/writes/*.go", "!$test"]
          allow: [maps$, path$, slices$, strings$, mvdan.cc/sh/v3/syntax$]
        observers:
          list-mode: strict
          files: ["**/watcher/*.go", "**/metrics/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/moby/sys
            - github.com/prometheus/client_golang
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/storage/counters
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/version
            - github.com/snapguard/snapguard/snap
            - github.com/snapguard/snapguard/watcher
        # The front reaches stored data and the catalog only through repo.
        ui:
          list-mode: strict
          files: ["**/internal/ui/**", "!$test"]
          allow:
            - $gostd
            - charm.land/bubbletea/v2
            - github.com/aymanbagabas/go-udiff
            - github.com/charmbracelet/x
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/allclear
            - github.com/snapguard/snapguard/internal/agents
            - github.com/snapguard/snapguard/internal/bisect
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/doctor
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/gitundo
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/merge
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/revert
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/search
            - github.com/snapguard/snapguard/internal/setup
            - github.com/snapguard/snapguard/internal/storage/store
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/internal/ui/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/internal/vault
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/version
            - github.com/snapguard/snapguard/restore
            - github.com/snapguard/snapguard/snap
        processes:
          list-mode: strict
          files: ["**/internal/session/**", "**/internal/daemon/**", "!$test"]
          allow:
            - $gostd
            - C$
            - github.com/coreos/go-systemd
            - golang.org/x/sys
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/allclear
            - github.com/snapguard/snapguard/internal/agents
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/gitundo
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/revert
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/schedule
            - github.com/snapguard/snapguard/internal/session/
            - github.com/snapguard/snapguard/internal/storage/counters
            - github.com/snapguard/snapguard/internal/storage/store
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/internal/ui/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/internal/vault
            - github.com/snapguard/snapguard/internal/writes
            - github.com/snapguard/snapguard/metrics
            - github.com/snapguard/snapguard/snap
            - github.com/snapguard/snapguard/watcher
        cli:
          list-mode: strict
          files: ["**/internal/cli/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/spf13/cobra
            - github.com/snapguard/snapguard/backends$
            - github.com/snapguard/snapguard/internal/allclear
            - github.com/snapguard/snapguard/internal/agents
            - github.com/snapguard/snapguard/internal/bisect
            - github.com/snapguard/snapguard/internal/capture
            - github.com/snapguard/snapguard/internal/config
            - github.com/snapguard/snapguard/internal/daemon
            - github.com/snapguard/snapguard/internal/doctor
            - github.com/snapguard/snapguard/internal/env
            - github.com/snapguard/snapguard/internal/exclude
            - github.com/snapguard/snapguard/internal/history
            - github.com/snapguard/snapguard/internal/mask
            - github.com/snapguard/snapguard/internal/paths
            - github.com/snapguard/snapguard/internal/repo
            - github.com/snapguard/snapguard/internal/revert
            - github.com/snapguard/snapguard/internal/risks
            - github.com/snapguard/snapguard/internal/search
            - github.com/snapguard/snapguard/internal/session
            - github.com/snapguard/snapguard/internal/setup
            - github.com/snapguard/snapguard/internal/storage/store
            - github.com/snapguard/snapguard/internal/sys/
            - github.com/snapguard/snapguard/internal/textfmt
            - github.com/snapguard/snapguard/internal/ui/
            - github.com/snapguard/snapguard/internal/upkeep
            - github.com/snapguard/snapguard/internal/vault
            - github.com/snapguard/snapguard/internal/version
            - github.com/snapguard/snapguard/restore
            - github.com/snapguard/snapguard/snap
  exclusions:
    rules:
      # Node.List returns a usable Listing with its error.
      - linters: [staticcheck]
        text: "SA5001: .* from \\w+\\.List\\(\\)"
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
