GO ?= go
LINT_VERSION := v2.15.0
LINT := bin/tools/golangci-lint-$(LINT_VERSION)
APIDIFF_VERSION := v0.0.0-20260410095643-746e56fc9e2f
APIDIFF := bin/tools/apidiff-$(APIDIFF_VERSION)
# The tests that need a guest, agents or a mounted filesystem carry these tags.
TAGS := native,vm,agents
# These packages must stay free of Linux, so that a port can begin with them.
PORTABLE := ./snap ./internal/storage/catalog ./internal/config ./internal/agents

.PHONY: build install demo test test-all long-suites test-race test-crash test-filesystems test-vm test-agents
.PHONY: soak fuzz record-interface lint bench dist test-dist clean

# Without debugging symbols, since every store keeps a copy of the program.
build:
	$(GO) build -ldflags='-s -w' -o bin/snapguard ./cmd/snapguard

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
install: build
	install -D -m 755 bin/snapguard "$(DESTDIR)$(PREFIX)/bin/snapguard"
	@case ":$$PATH:" in \
	*":$(PREFIX)/bin:"*) echo "Installed. Turn protection on with: snapguard setup" ;; \
	*) echo "Installed, but $(PREFIX)/bin is not on your PATH. Add this line to ~/.bashrc or ~/.zshrc, and run it now:"; \
		echo '  export PATH="$(PREFIX)/bin:$$PATH"'; \
		echo "Then turn protection on with: snapguard setup" ;; \
	esac

demo: build
	@PATH="$(CURDIR)/bin:$$PATH" packaging/demo.sh

# Every package but the crash tests, so a new one needs no mention here.
test:
	@echo "Left to make test-all: the race detector, e2e/crash, other filesystems, the guest, real agents, packages, fuzzing."
	@scripts/go-test.sh -short $(GOTESTFLAGS) $$($(GO) list ./... | grep -v '/e2e/crash$$')

# The parts of test-all. One at a time: each can fill a small machine.
LONG_SUITES := test-race test-crash test-filesystems test-agents test-vm test-dist fuzz
.NOTPARALLEL:

test-all: $(LONG_SUITES)

long-suites:
	@echo $(LONG_SUITES)

test-race:
	scripts/go-test.sh -race $(GOTESTFLAGS) ./...

# The crash tests that start the program too often for -race. test-race has the others.
test-crash:
	tests=$$(scripts/tagged-tests.sh '!race' e2e/crash) && scripts/go-test.sh -run "$$tests" $(GOTESTFLAGS) ./e2e/crash

test-filesystems:
	scripts/test-filesystems.sh

test-vm:
	scripts/test-vm.sh

test-agents:
	e2e/agents/run.sh $(GOTESTFLAGS)

soak:
	SNAPGUARD_TEST_KILLS=1000 $(GO) test -count=1 -timeout 2h -run TestKills -v ./e2e/crash

# A count of inputs, since a time limit would make the result depend on the machine's load.
FUZZTIME ?= 1000x
fuzz:
	scripts/fuzz.sh $(FUZZTIME)

$(LINT):
	GOBIN=$(CURDIR)/bin/tools $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/tools/golangci-lint $@

$(APIDIFF):
	GOBIN=$(CURDIR)/bin/tools $(GO) install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv bin/tools/apidiff $@

# Adds what is new to api/ and to the golden files. It refuses to record a break.
record-interface: $(APIDIFF)
	scripts/api.sh $(APIDIFF) record
	$(GO) test -count=1 ./e2e/compat -record

lint: $(LINT) $(APIDIFF)
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet -tags $(TAGS) ./...
	CGO_ENABLED=0 $(GO) vet ./...
	GOOS=darwin CGO_ENABLED=0 $(GO) build $(PORTABLE)
	$(GO) mod tidy -diff
	scripts/api.sh $(APIDIFF)
	$(LINT) run ./...
	$(GO) run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 .github/workflows/*.yml

# The last release, if git's history has it.
RELEASED ?= $(shell git rev-parse -q --verify --short '4b21019^{commit}' 2>/dev/null)
bin/snapguard-$(RELEASED):
	rm -rf $@.src && mkdir -p $@.src && git archive $(RELEASED) | tar -xC $@.src
	$(MAKE) -C $@.src build && mv $@.src/bin/snapguard $@ && rm -rf $@.src

bench: build $(RELEASED:%=bin/snapguard-%)
	$(GO) run ./bench -bin bin/snapguard $(RELEASED:%=-released bin/snapguard-%) $(BENCHFLAGS)

# For this machine, unless ARCHES names amd64 or arm64, or both.
dist:
	packaging/dist.sh $(ARCHES)

test-dist: ARCHES = amd64 arm64
test-dist: dist
	packaging/test.sh

clean:
	rm -rf bin dist
