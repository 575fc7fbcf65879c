version: "2"
run:
  build-tags: [e2e, guest, bench, browser, release]
  timeout: 30m
linters:
  default: standard
  enable: [depguard, errorlint, gocognit, gocritic, gosec, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    gosec:
      excludes:
        - G115 # sizes and ids cross integer widths at every API and kernel boundary
        - G204 # running programs with argument lists is the job; none goes through a shell
        - G304 # so is opening the files and devices that the user names
        - G703 # the same, found by taint analysis
    depguard:
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          allow: [$gostd, k8s.io/apimachinery, k8s.io/api/core/v1]
        cli:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/internal/cli, desc: commands are a shell over the library}
        shipped:
          files: ["**/internal/**", "**/cmd/stowage/**", "!$test"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/test, desc: test code is never shipped}
            - {pkg: github.com/google/go-containerregistry, desc: image building stays out of the binary}
        hardware:
          files: ["**/internal/hardware/**"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/internal/ceph, desc: the storage systems meet in api and hardware}
            - {pkg: github.com/stowage-dev/stowage/internal/gluster, desc: the storage systems meet in api and hardware}
            - {pkg: github.com/stowage-dev/stowage/internal/cores, desc: the storage systems meet in api and hardware}
        ceph:
          files: ["**/internal/ceph/**"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/internal/gluster, desc: the storage systems meet in api and hardware}
            - {pkg: github.com/stowage-dev/stowage/internal/cores, desc: the storage systems meet in api and hardware}
        gluster:
          files: ["**/internal/gluster/**", "!$test"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/internal/ceph, desc: the storage systems meet in api and hardware}
            - {pkg: github.com/stowage-dev/stowage/internal/cores, desc: the storage systems meet in api and hardware}
        cores:
          files: ["**/internal/cores/**"]
          deny:
            - {pkg: github.com/stowage-dev/stowage/internal/ceph, desc: the storage systems meet in api and hardware}
            - {pkg: github.com/stowage-dev/stowage/internal/gluster, desc: the storage systems meet in api and hardware}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests and the lab make world-readable root file systems and seeded randomness on purpose.
      - {path: '(_test\.go$|^test/)', linters: [gosec]}
      # A test reads better when it names its subject, even if every test so far names the same.
      - {path: '_test\.go$', linters: [unparam], text: always receives}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/stowage-dev/stowage]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
