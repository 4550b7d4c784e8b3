VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
RAPID_SEED ?= 1
SCENARIO ?= trace

build_flags := -trimpath -ldflags '-X github.com/thaw/thaw/internal/cli.version=$(VERSION)'
commands := ./harness/cmd/thaw ./agentd/cmd/agentd

.PHONY: build install test lint bench deploy eval-sequential eval-parallel eval-trace

build:
	@echo 'Building bin/thaw and bin/agentd' >&2
	@CGO_ENABLED=0 go build $(build_flags) -o bin/ $(commands)

install:
	CGO_ENABLED=0 go install $(build_flags) $(commands)

eval-sequential eval-parallel: eval-%: build
	@bin/thaw eval $* $(ARGS)

# With no TRACE, the synthetic one. The shell reads the path from its environment, so that any name is safe,
# and sh leaves a ~ after = alone.
eval-trace: build
	@case "$$TRACE" in "~/"*) TRACE=$$HOME$${TRACE#"~"};; esac; \
	bin/thaw eval $(SCENARIO) --trace "$${TRACE:-synthetic}" $(ARGS)

test:
	@skips=$$(mktemp); trap 'sort "$$skips" | uniq -c; rm "$$skips"' EXIT; \
	RAPID_SEED=$(RAPID_SEED) THAW_TEST_SKIP_LOG=$$skips go test $(TEST_FLAGS) ./...

lint:
	go vet ./...
	$(GOLANGCI_LINT) run

# One package at a time, so that benchmarks do not time each other.
bench:
	go test -p 1 -run '^$$' -bench . ./...

# All ten functions share one image, so one of them is enough to build and push it.
deploy:
	@test -n "$$THAW_IMAGE" || { echo 'Set THAW_IMAGE to an image name that you can push, and run faas-cli login first.' >&2; exit 2; }
	faas-cli build -f stack.yml --filter hello-world
	faas-cli push -f stack.yml --filter hello-world
	faas-cli deploy -f stack.yml
