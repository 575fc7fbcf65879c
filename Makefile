export CGO_ENABLED := 0

.PHONY: build test lint generate check-generated

build: ## Build bin/stowage
	go build -o bin/stowage ./cmd/stowage

test: ## Unit tests, and tests against a real API server
	go test -timeout 30m ./...

lint: ## golangci-lint on all code, and go vet
	"$$(go run ./test/tools/cmd/tool golangci-lint)" run
	go vet -tags e2e,guest,bench ./...

generate: ## Deep copies and resource definitions, from api/
	go tool controller-gen object crd paths=./api/... output:crd:dir=deploy/crds

check-generated: generate ## Fail if generated files are stale
	go mod tidy -diff
	@stale="$$(git status --porcelain -- api deploy/crds)"; [ -z "$$stale" ] || { echo "run make generate and commit:"; echo "$$stale"; exit 1; }
