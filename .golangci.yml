version: "2"

run:
  timeout: 10m
  build-tags: [realclients]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Closing something that was only read has no failure worth handling.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*database/sql.Rows).Close
    lll:
      line-length: 140
      tab-width: 4
    gocognit:
      min-complexity: 25
    gocritic:
      enabled-checks: [initClause, ruleguard]
      settings:
        ruleguard:
          rules: ${base-path}/cmd/lintrules/rules.go
          failOn: all
    staticcheck:
      # ST1005 is off because many errors are sentences shown to people.
      checks: [all, -ST1005, -ST1003, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way; docs/architecture.md draws the layers.
      rules:
        pure:
          files:
            - "**/proxy/{wire,policy,risk,secrets,clientconfig,hookevent}/**"
            - "**/proxy/internal/{textfile,effect,sqlrisk,shellrisk,hostrisk,callrisk,builtin}/**"
            - "**/migrations/**"
            - "!**/sqlrisk/databases_test.go" # it asks real databases
          list-mode: lax
          allow: [toolgate/proxy/wire, toolgate/proxy/policy, toolgate/proxy/risk, toolgate/proxy/secrets, toolgate/proxy/internal/textfile,
            toolgate/proxy/internal/effect, toolgate/proxy/internal/sqlrisk, toolgate/proxy/internal/shellrisk,
            toolgate/proxy/internal/callrisk, toolgate/proxy/internal/hostrisk, toolgate/proxy/hookevent, toolgate/migrations]
          deny:
            - {pkg: toolgate, desc: pure packages import only each other}
        models:
          files: ["**/models/**"]
          list-mode: lax
          allow: [toolgate/proxy/wire, toolgate/proxy/policy, toolgate/proxy/risk, toolgate/proxy/secrets]
          deny:
            - {pkg: toolgate/proxy, desc: models sits below the proxy}
            - {pkg: toolgate/billing, desc: models sits below billing}
        below-models:
          files: ["**/models/ledger/**", "**/models/catalog/**", "**/models/internal/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: toolgate/models$, desc: models imports these and not the reverse}
        below-proxy:
          files: ["**/proxy/upstream/**", "**/proxy/discovery/**", "**/proxy/site/**", "**/proxy/source/**", "**/proxy/internal/**", "**/billing/**"]
          list-mode: lax
          deny:
            - {pkg: toolgate/proxy$, desc: the proxy imports these and not the reverse}
        below-web:
          files: ["**/proxy/**", "**/billing/**", "**/models/**"]
          list-mode: lax
          deny:
            - {pkg: toolgate/web, desc: web sits on top}
            - {pkg: toolgate/views, desc: only web renders views}
        views:
          files: ["**/views/**"]
          list-mode: lax
          deny:
            - {pkg: toolgate/web, desc: web imports views and not the reverse}
        ops:
          # turns is middleware of the dashboard and the API.
          files: ["**/web/ops/**", "**/web/internal/**", "!**/web/internal/turns/**"]
          list-mode: lax
          allow: [toolgate/web/ops, toolgate/web/internal]
          deny:
            - {pkg: toolgate/web, desc: operations know nothing of HTTP handlers}
            - {pkg: toolgate/views, desc: operations render nothing}
            - {pkg: github.com/labstack/echo, desc: operations know nothing of Echo}
        features:
          # teamconfig stands above the features, as the API does: it only calls their operations.
          files: ["**/web/ops/*/**", "**/web/internal/**", "!**/web/internal/teamconfig/**"]
          list-mode: lax
          deny:
            - {pkg: toolgate/web/ops$, desc: web/ops builds the features and they do not reach back}
            - {pkg: toolgate/web/ops/accounts, desc: &interface declare an interface for what you need of another feature}
            - {pkg: toolgate/web/ops/members, desc: *interface}
            - {pkg: toolgate/web/ops/servers, desc: *interface}
            - {pkg: toolgate/web/ops/policies, desc: *interface}
            - {pkg: toolgate/web/ops/approvals, desc: *interface}
            - {pkg: toolgate/web/ops/audit, desc: *interface}
            - {pkg: toolgate/web/internal/agents, desc: *interface}
            - {pkg: toolgate/web/internal/alertchannels, desc: *interface}
            - {pkg: toolgate/web/internal/apikeys, desc: *interface}
            - {pkg: toolgate/web/internal/demo, desc: *interface}
            - {pkg: toolgate/web/internal/teamconfig, desc: it calls the features and they do not call it}
            - {pkg: toolgate/web/internal/teamsso, desc: *interface}
            - {pkg: toolgate/web/internal/limits, desc: *interface}
            - {pkg: toolgate/web/internal/machines, desc: *interface}
            - {pkg: toolgate/web/internal/publiccatalog, desc: *interface}
            - {pkg: toolgate/web/internal/subscriptions, desc: *interface}
            - {pkg: toolgate/web/internal/teams, desc: *interface}
            - {pkg: toolgate/web/internal/tools, desc: *interface}
        echo:
          files: ["$all", "!**/web/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/labstack/echo, desc: Echo types stay inside web}
        sql:
          files: ["$all", "!**/models/**", "!**/migrations/**", "!**/sqlrisk/databases_test.go"]
          list-mode: lax
          deny:
            - {pkg: gorm.io, desc: all SQL lives in models}
            - {pkg: database/sql, desc: all SQL lives in models}
  exclusions:
    rules:
      # A struct tag cannot be broken across lines.
      - linters: [lll]
        source: '^\s*\w+\s+\S+\s+`\w+:"'
      # A test is a list of cases and checks, which the measure counts as nesting.
      - linters: [gocognit]
        path: _test\.go$

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
