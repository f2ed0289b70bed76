version: "2"
run:
  build-tags: [peers]
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocognit, gocritic, intrange, modernize, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    # The table of imports in docs/architecture.md. Tests may import what they like.
    depguard:
      rules:
        formats:
          files: ["${config-path}/formats/**", "!$test"]
          deny:
            - {pkg: github.com/tokentape/tokentape/analyze, desc: formats imports none of the other folders}
            - {pkg: github.com/tokentape/tokentape/record, desc: formats imports none of the other folders}
            - {pkg: github.com/tokentape/tokentape/replay, desc: formats imports none of the other folders}
            - {pkg: github.com/tokentape/tokentape/cmd, desc: formats imports none of the other folders}
        record:
          files: ["${config-path}/record/**", "!$test"]
          deny:
            - {pkg: github.com/tokentape/tokentape/analyze, desc: record imports only formats}
            - {pkg: github.com/tokentape/tokentape/replay, desc: record imports only formats}
            - {pkg: github.com/tokentape/tokentape/cmd, desc: record imports only formats}
            - {pkg: github.com/tokentape/tokentape/formats/dialect, desc: the recorder knows no dialect}
        analyze:
          files: ["${config-path}/analyze/**", "!$test"]
          deny:
            - {pkg: github.com/tokentape/tokentape/record, desc: analyze imports only formats}
            - {pkg: github.com/tokentape/tokentape/replay, desc: analyze imports only formats}
            - {pkg: github.com/tokentape/tokentape/cmd, desc: analyze imports only formats}
        replay:
          files: ["${config-path}/replay/**", "!$test"]
          deny:
            - {pkg: github.com/tokentape/tokentape/cmd, desc: no library imports a command}
        # .ci/api checks that formats/tape and analyze do not reach the SDK through other packages.
        aws:
          files: ["$all", "!${config-path}/formats/store/bucket/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: only formats/store/bucket uses the AWS SDK}
    errcheck:
      # Text goes to buffers, whose Flush reports the first error, or to standard error.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, io.WriteString]
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tokentape/tokentape]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
