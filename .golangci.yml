version: "2"
run:
  allow-serial-runners: true
  build-tags: [native, vm, agents]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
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
        - (*github.com/snapguard/snapguard/internal/sys/inode.File).Close
        - (github.com/snapguard/snapguard/snap.Content).Close
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        snap:
          files: ["**/snap/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/snapguard/snapguard/internal/sys/workpool]
          deny:
            - pkg: github.com/snapguard/snapguard
              desc: snap is the bottom layer
        parts:
          files: ["**/backends/**", "**/restore/**", "**/watcher/**", "**/metrics/**", "!$test"]
          deny:
            - pkg: github.com/snapguard/snapguard/internal/guard
              desc: guard imports the parts, not the reverse
            - pkg: github.com/snapguard/snapguard/internal/storage/catalog
              desc: only guard joins the parts to the catalog
            - pkg: github.com/snapguard/snapguard/internal/config
              desc: the parts are given values, not the configuration
        backends:
          files: ["**/backends/**", "!**/backendtest/**", "!$test"]
          deny:
            - pkg: github.com/snapguard/snapguard/restore
              desc: backends only capture and read
            - pkg: github.com/snapguard/snapguard/watcher
              desc: backends know only the Journal interface
        guard:
          files: ["**/internal/guard/**", "!$test"]
          deny:
            - pkg: github.com/snapguard/snapguard/internal/daemon
              desc: the daemon imports guard, not the reverse
            - pkg: github.com/snapguard/snapguard/internal/session
              desc: session imports guard, not the reverse
            - pkg: github.com/snapguard/snapguard/internal/ui/report
              desc: guard returns values and prints nothing
        front:
          files: ["**/internal/cli/**", "**/internal/session/**", "**/internal/ui/review/**", "**/internal/daemon/**", "!$test"]
          deny:
            - pkg: github.com/snapguard/snapguard/backends/
              desc: go through guard
            - pkg: github.com/snapguard/snapguard/internal/storage/catalog
              desc: go through guard
        cli:
          files: ["!**/cmd/**", "!**/packaging/**", "!$test"]
          deny:
            - pkg: github.com/snapguard/snapguard/internal/cli
              desc: only main imports cli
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
