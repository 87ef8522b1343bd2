name: ci

on:
  push:
    branches: [main]
    tags: ["v[0-9]*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        # lint, test and the Makefile's LONG_SUITES.
        target: [lint, test, test-race, test-crash, test-filesystems, test-agents, test-vm, test-dist, fuzz]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The guest is built from Debian's packages, and the tests mount images.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init --volume /dev:/dev --volume /tmp --volume /var/tmp
    env:
      XDG_CACHE_HOME: /var/cache/ci
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Cache Go's modules, its build cache and the tools
        uses: actions/cache@v4
        with:
          path: |
            /go/pkg/mod
            /var/cache/ci/go-build
            bin/tools
          key: go-${{ matrix.target }}-${{ hashFiles('go.sum', 'Makefile', 'packaging/dist.sh') }}
          restore-keys: go-${{ matrix.target }}-
      - name: Cache the guest
        if: matrix.target == 'test-vm' || matrix.target == 'test-dist'
        uses: actions/cache@v4
        with:
          path: |
            /var/cache/ci/snapguard-vm/kernel-*
            /var/cache/ci/snapguard-vm/disk-*
          key: guest-${{ hashFiles('scripts/vm.sh') }}
      - name: Cache the agents
        if: matrix.target == 'test-agents'
        uses: actions/cache@v4
        with:
          path: /var/tmp/snapguard-agents-0
          key: agents-${{ hashFiles('e2e/agents/run.sh') }}
      - run: git config --global --add safe.directory '*'
      - run: .ci/run ${{ matrix.target }}
      - if: matrix.target == 'test-dist'
        uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
