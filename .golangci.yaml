version: "2"

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - makezero
    - mirror
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  disable:
    - contextcheck # Clean-up and shutdown leave the caller's context on purpose.
    - err113 # Most errors are sentences for a person, which no caller matches.
    - exhaustive # Most switches treat a few values and mean the default for the rest.
    - exhaustruct # Zero values are the defaults.
    - gochecknoglobals # It cannot tell a constant table from state.
    - lll # SQL and messages are easier to search for on one line.
    - mnd # It would have every 2 and 100 named.
    - paralleltest # Tests that set the environment or count goroutines run alone.
    - sqlclosecheck # It reports rows that pgx.CollectRows or a helper closes.
    - wrapcheck # An error is wrapped where there is something to add.

  settings:
    misspell:
      ignore-rules: [mosquitto]
    depguard:
      rules:
        kit-stands-alone:
          list-mode: lax
          files: ["**/faultwindow/**"]
          allow:
            - github.com/tocsin/tocsin/internal/testkit/browsertest
            - github.com/tocsin/tocsin/internal/faultwindow
            - github.com/tocsin/tocsin/internal/program
            - github.com/tocsin/tocsin/internal/textfile
            - github.com/tocsin/tocsin/internal/yamltree
          deny:
            - pkg: github.com/tocsin/tocsin/internal
              desc: faultwindow imports nothing of the monitor
        domain-stands-alone:
          list-mode: lax
          files: ["**/internal/monitor/**"]
          allow:
            - github.com/tocsin/tocsin/internal/monitor
            - github.com/tocsin/tocsin/internal/secret
          deny:
            - pkg: github.com/tocsin/tocsin
              desc: imports point inward, to internal/monitor
        alerting-does-no-io:
          list-mode: strict
          files: ["**/internal/alerting/**", "!$test"]
          allow: [cmp, fmt, maps, reflect, slices, sort, strings, time, github.com/tocsin/tocsin/internal/monitor]
        store-knows-no-stage:
          list-mode: lax
          files: ["**/internal/store/**", "!$test", "!**/storetest/**"]
          allow:
            - github.com/tocsin/tocsin/internal/alerting
            - github.com/tocsin/tocsin/internal/backoff
            - github.com/tocsin/tocsin/internal/monitor
          deny:
            - pkg: github.com/tocsin/tocsin
              desc: a result goes from check to store to deliver, and imports point at the store
        checking-does-not-deliver:
          list-mode: lax
          files: ["**/internal/check/**", "!$test"]
          deny:
            - pkg: github.com/tocsin/tocsin/internal/deliver
              desc: the two stages meet only in the store
        delivering-does-not-check:
          list-mode: lax
          files: ["**/internal/deliver/**", "!$test"]
          deny:
            - pkg: github.com/tocsin/tocsin/internal/check
              desc: the two stages meet only in the store
        pages-go-through-manage:
          list-mode: lax
          files: ["**/internal/web/status/**", "!$test"]
          deny:
            - pkg: github.com/tocsin/tocsin/internal/store
              desc: manage decides what is public
        sql-stays-in-the-store:
          list-mode: lax
          files:
            - "**/internal/**"
            - "**/cmd/tocsin/**"
            - "!$test"
            - "!**/internal/faultwindow/**"
            - "!**/internal/store/**"
            - "!**/internal/check/probe/postgres*.go"
            - "!**/internal/check/probe/mysql*.go"
            - "!**/internal/importer/kuma/**" # It reads Uptime Kuma's database.
          deny:
            - pkg: database/sql
              desc: SQL lives in internal/store
            - pkg: github.com/jackc/pgx
              desc: SQL lives in internal/store
    errcheck:
      exclude-functions:
        # After a commit it does nothing, and otherwise another error is on its way.
        - (*database/sql.Tx).Rollback
        - (github.com/jackc/pgx/v5.Tx).Rollback
    forbidigo:
      forbid:
        - pattern: ^(t|b|tb|f)\.Skip(f|Now)?$
          msg: a test that cannot run fails
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors, with finer exceptions.
        - G115 # It reports every integer conversion, bounded or not.
        - G204 # Running the user's commands is what faultwindow is for.
        - G304 # Both programs read the files that their user names.
        - G702 # As G204.
        - G703 # As G304.
        - G704 # Requests go where the user says; the dialer applies the network policy.
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    presets:
      - std-error-handling # Close and Flush in a defer, and printing.
    rules:
      # Tests hold made-up secrets, seeded random numbers and servers without time-outs.
      - path: _test\.go$
        linters: [gosec]

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/tocsin/tocsin

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
