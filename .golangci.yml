version: "2"

run:
  build-tags: [claudecode, pgbouncer]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - makezero
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - wastedassign
  settings:
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
        - name: error-return
        - name: receiver-naming
        - name: unreachable-code
  exclusions:
    presets: [std-error-handling]
    rules:
      # Test helpers close the responses that they return.
      - path: _test\.go
        linters: [bodyclose]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
