export CGO_ENABLED := 0

VERSION ?= dev
# Where `make image` pushes, such as registry.example/stowage. Binaries and the chart then name that image.
REPOSITORY ?=
# The folder that will serve dist/, for the krew manifest.
RELEASE_URL ?= file://$(CURDIR)/dist
ARCHES ?= amd64 arm64
SYSTEMS ?= linux darwin windows

repository := $(or $(REPOSITORY),stowage)
version_package := github.com/stowage-dev/stowage/internal/version

.PHONY: dist e2e-release tutorial lab-tools faults mutants browser screenshot demo e2e e2e-gluster e2e-lab soak guest image lab-up lab-down build test fuzz bench lint generate check-generated

build: ## Build bin/stowage
	go build -o bin/stowage ./cmd/stowage

test: ## Unit tests, and tests against a real API server
	go test -timeout 30m ./...

browser: ## Test the page of stowage ui in Chromium (installing that needs root)
	go test -tags browser -count=1 -timeout 20m ./test/browser

screenshot: ## Picture the page in bin/screenshots, and renew the README's picture
	go test -tags browser -count=1 -timeout 20m ./test/browser -screenshots $(CURDIR)/bin/screenshots
	cp bin/screenshots/ui.png docs/images/ui.png

FUZZTIME ?= 10s
FUZZ ?= .
FUZZFLAGS ?=
FUZZPACKAGES ?= $(sort $(dir $(shell grep -roE '^func Fuzz[[:alnum:]]*' ./internal | sed 's/:func /:/' | awk -F: '$$2 ~ /$(FUZZ)/ {print $$1}')))

# "go test -fuzz" would compile all of Kubernetes again with counters. This gives them to our own packages alone.
fuzz: ## Run each fuzz target that matches FUZZ for FUZZTIME
	$(if $(FUZZPACKAGES),,$(error no fuzz target matches FUZZ=$(FUZZ)))
	@failed=; for package in $(FUZZPACKAGES); do \
		go test -c -gcflags=./internal/...=-d=libfuzzer -ldflags=-w -o bin/fuzz.test $$package || exit; \
		for target in $$(sed -n 's/^func \(Fuzz[[:alnum:]]*\).*/\1/p' $$package/*_test.go | grep -E '$(FUZZ)'); do \
			echo "$$package $$target"; \
			(cd $$package && '$(CURDIR)/bin/fuzz.test' -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) -test.fuzzminimizetime 200x \
				-test.fuzzcachedir '$(CURDIR)/bin/fuzz-corpus/'$$package $(FUZZFLAGS)) || failed="$$failed $$target"; \
		done; \
	done; [ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }

faults: ## The fault tests with a run for each single write, and SEEDS seeds
	STOWAGE_FAULTS=$(or $(SEEDS),10) go test -count=1 -timeout 4h $(sort $(dir $(shell grep -rlE 'faults\.(Sweep|Specs)' ./internal ./test --include='*_test.go')))

mutants: ## Take out guards one at a time, and see that the fault tests notice
	go test -count=1 -timeout 1h -v ./test/mutants -mutate

bench: ## Speed and memory against their targets (most parts need root)
	go test -tags bench -count=1 -timeout 30m -p 1 -v ./test/bench/...; missed=$$?; \
	go test -tags e2e,bench -count=1 -timeout 30m -v -run TestBench ./test/e2e && exit $$missed

# Cached findings name files by their full path, so a cache that checkouts share gives one the other's.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## golangci-lint on all code, and go vet
	"$$(go run ./test/tools/cmd/tool golangci-lint)" run
	go vet -tags e2e,guest,bench,browser,release ./...

generate: ## Deep copies, resource definitions, the chart's templates, the PrometheusRule and the reference
	go tool controller-gen object crd paths=./api/... output:crd:dir=deploy/crds
	go run ./deploy/release/cmd/mkchart
	{ cat deploy/monitoring/prometheusrule.head; sed '/^#/d; s/^./  &/' deploy/monitoring/alerts.yaml; } >deploy/monitoring/prometheus-operator/prometheusrule.yaml
	go run -buildvcs=false ./docs/cmd/mkreference docs/reference

check-generated: generate ## Fail if generated files are stale
	go mod tidy -diff
	@stale="$$(git status --porcelain -- api deploy/crds deploy/chart deploy/monitoring/prometheus-operator docs/reference/commands.md docs/reference/resources.md)"; [ -z "$$stale" ] || { echo "run make generate and commit:"; echo "$$stale"; exit 1; }

bin/%/stowage: FORCE
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) go build -trimpath -o $@ \
		-ldflags '-s -w -X $(version_package).release=$(VERSION) -X $(version_package).repository=$(repository)' ./cmd/stowage
FORCE:

image: $(ARCHES:%=bin/linux-%/stowage) ## Write bin/linux-*/stowage-image.tar, and push to REPOSITORY if it is set (needs root)
	go run ./deploy/image/cmd/mkimage -name '$(repository):$(subst +,_,$(VERSION))' $(if $(REPOSITORY),-push) $^

dist: $(foreach system,$(SYSTEMS),$(ARCHES:%=bin/$(system)-%/stowage)) ## Archives, the chart, the krew manifest and checksums, in dist/
	rm -rf dist
	go run ./deploy/release/cmd/mkdist -version '$(VERSION)' -repository '$(repository)' -url '$(RELEASE_URL)' $^

e2e-release: ## Use a new lab from the files in dist/, and by go install of the last commit (needs root)
	go test -tags e2e,release -count 1 -timeout 60m -v -run TestRelease ./test/e2e

lab-up: ## Start three Kubernetes nodes on this machine (needs root)
	go run ./test/lab/cmd/lab up

lab-tools: ## Put the lab's command and kubectl in bin/
	go build -o bin/lab ./test/lab/cmd/lab
	kubectl="$$(go run ./test/tools/cmd/tool kubectl)" && ln -sf "$$kubectl" bin/kubectl

lab-down: ## Remove the lab
	go run ./test/lab/cmd/lab down

e2e: e2e-gluster e2e-lab ## End-to-end tests (needs root)

e2e-gluster: ## Those on real bricks, with no cluster
	go test -tags e2e -count 1 -p 1 -timeout 30m -v $(sort $(dir $(shell grep -rl '^//go:build e2e' ./internal)))

e2e-lab: ## Those in a new lab
	go test -tags e2e -count 1 -p 1 -timeout 90m -v ./test/e2e ./test/rootfs ./test/lab

SEED ?= 1
FAULTS ?= 200
LIMIT ?= 2h

soak: ## Faults under checksumming writers, in a new lab (needs root; see docs/lab.md)
	STOWAGE_SOAK_SEED='$(SEED)' STOWAGE_SOAK_FAULTS='$(FAULTS)' STOWAGE_SOAK_LIMIT='$(LIMIT)' STOWAGE_SOAK_KINDS='$(KINDS)' \
	go test -tags e2e -count 1 -timeout 0 -v -run '^TestSoak$$' ./test/e2e

demo: ## Show Stowage at work in a new lab, and leave it running (needs root)
	go run ./test/demo

tutorial: ## Run the commands of docs/tutorial.md, in a new lab (needs root)
	go test -tags release -count 1 -timeout 60m -v ./test/demo

guest: ## Test the node tasks in a QEMU guest, with real LVM and dm-crypt (needs root)
	go test -tags guest -count=1 -timeout 60m -v ./test/guest
