# Building needs only Go. See docs/architecture.md for what the other targets need.
export CGO_ENABLED = 0
# As in a release, so that every target and every copy of the source share the build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

PREFIX ?= $(HOME)/.local
COMMIT := $(shell git rev-parse --short=12 HEAD 2>/dev/null)
BUILD = go build -ldflags "-s -w -X praison/internal/cli.commit=$(COMMIT)"

.PHONY: build build-temporal install completions dist run test test-live lint bench corpus models

build:
	@$(BUILD) -o bin/praison ./cmd/praison

# The same program with Temporal's SDK, for --temporal and praison worker.
build-temporal:
	@$(BUILD) -tags temporal -o bin/praison-temporal ./cmd/praison

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install bin/praison "$(DESTDIR)$(PREFIX)/bin/praison"

completions: build
	mkdir -p bin/completions
	for shell in bash zsh fish; do bin/praison completion $$shell >bin/completions/praison.$$shell || exit; done
	bin/praison completion powershell >bin/completions/praison.ps1

# The archives and packages for every platform, in dist/. A commit without a tag gets a snapshot's version.
dist:
	goreleaser release --clean $(if $(shell git tag --points-at HEAD),,--snapshot)

DEMO = bin/praison recipe run ./recipes/order-support --var question="Where is my order 1042?"

# Runs a recipe with a Lua tool: live if a model is set up, and otherwise from a recording.
run: build
	@if bin/praison doctor --offline >/dev/null 2>&1; then $(DEMO); \
	else $(DEMO) --replay recipes/order-support/tests/shipped.jsonl; fi

test:
	go test -timeout 30m ./...

test-live:
	.ci/live

# golangci-lint caches findings with their absolute paths. A cache that checkouts share would judge this one's
# exclusions and nolint comments by another's files.
lint:
	GOLANGCI_LINT_CACHE="$(CURDIR)/.cache/golangci-lint" golangci-lint run
	go vet -tags live,temporal ./...
	ruff check .
	ruff format --check .
	mypy
	actionlint .github/*/*.yml
	goreleaser check --quiet

# BENCH picks benchmarks by name: make bench BENCH=Peers/W1
bench:
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x -timeout 2h ./bench

# Runs every recipe and crew under a folder against a stand-in model: make corpus CORPUS=DIR
corpus: build
	@go build -o bin/corpus ./bench/corpus
	@bin/corpus bin/praison "$(CORPUS)"

# Renews prices, windows and retirement dates. LITELLM is model_prices_and_context_window_backup.json from LiteLLM's Python package.
models:
	go run ./internal/llm/catalog/generate "$(LITELLM)" internal/llm/catalog/models.txt
