VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
RAPID_SEED ?= 1
SCENARIO ?= trace
PACKAGES ?= ./...

build_flags := -trimpath -ldflags '-X github.com/thaw/thaw/internal/cli.version=$(VERSION)'
commands := ./harness/cmd/thaw ./agentd/cmd/agentd

.PHONY: build install dist test lint bench deploy eval-sequential eval-parallel eval-trace thaw-model q-resources-model

build:
	@echo 'Building bin/thaw and bin/agentd' >&2
	@CGO_ENABLED=0 go build $(build_flags) -o bin/ $(commands)

install:
	CGO_ENABLED=0 go install $(build_flags) $(commands)

DIST ?= dist
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# With the release's own flags, the tool needs nothing compiled twice.
dist:
	@CGO_ENABLED=0 go run -trimpath ./internal/dist -version '$(VERSION)' -out '$(DIST)' $(TARGETS)

eval-sequential eval-parallel: eval-%: build
	@bin/thaw eval $* $(ARGS)

# With no TRACE, the synthetic one. The shell reads the path from its environment, so that any name is safe,
# and sh leaves a ~ after = alone.
eval-trace: build
	@case "$$TRACE" in "~/"*) TRACE=$$HOME$${TRACE#"~"};; esac; \
	bin/thaw eval $(SCENARIO) --trace "$${TRACE:-synthetic}" $(ARGS)

# TRACES is a folder with the four excerpts of Azure 2019 that docs/benchmarks.md describes. The other half of each is never trained on.
thaw-model: build
	bin/thaw train --policy thaw --part 1/2 --model agentd/policy/thaw/builtin.json --trace "$$TRACES"/azure2019-*

# Needs Docker. No published run has this seed.
q-resources-model: build
	@runs=$$(mktemp -d); trap 'rm -r "$$runs"' EXIT; set -e; \
	for scenario in sequential parallel; do \
		bin/thaw eval $$scenario --runtime docker --policy openfaas-rps --seed 1001 --out "$$runs/$$scenario" >/dev/null; \
	done; \
	bin/thaw train --model agentd/policy/qresources/builtin.json --trace "$$runs"/*

test:
	@skips=$$(mktemp); trap 'sort "$$skips" | uniq -c; rm "$$skips"' EXIT; \
	RAPID_SEED=$(RAPID_SEED) THAW_TEST_SKIP_LOG=$$skips go test $(TEST_FLAGS) $(PACKAGES)

lint:
	go vet ./...
	$(GOLANGCI_LINT) run
	cd examples/linger && go vet ./... && $(GOLANGCI_LINT) run

# One package at a time, so that benchmarks do not time each other.
bench:
	go test -p 1 -run '^$$' -bench . ./...

# All ten functions share one image, so one of them is enough to build and push it.
deploy:
	@test -n "$$THAW_IMAGE" || { echo 'Set THAW_IMAGE to an image name that you can push, and run faas-cli login first.' >&2; exit 2; }
	faas-cli build -f stack.yml --filter hello-world
	faas-cli push -f stack.yml --filter hello-world
	faas-cli deploy -f stack.yml
