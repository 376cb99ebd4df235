# Builds the release into dist/ and publishes nothing. See docs/install.md.
version: 2
project_name: praison

before:
  hooks:
    - make completions

builds:
  - &build
    id: praison
    main: ./cmd/praison
    binary: praison
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X praison/internal/cli.version={{ .Version }} -X praison/internal/cli.commit={{ .FullCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: praison-temporal
    binary: praison-temporal
    tags: [temporal]

archives:
  - &archive
    id: praison
    ids: [praison]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    wrap_in_directory: true
    files:
      - README.md
      - docs/*
      - {src: bin/completions/*, dst: completions, strip_parent: true}
  - <<: *archive
    id: praison-temporal
    ids: [praison-temporal]
    files: [README.md, docs/*]

nfpms:
  - id: praison
    ids: [praison]
    formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The praison project
    description: Run a recipe against a language model, from scripts and CI jobs
    section: utils
    recommends: [ca-certificates]
    suggests: [git, python3, chromium]
    contents:
      - {src: bin/completions/praison.bash, dst: /usr/share/bash-completion/completions/praison}
      - {src: bin/completions/praison.zsh, dst: /usr/share/zsh/vendor-completions/_praison}
      - {src: bin/completions/praison.fish, dst: /usr/share/fish/vendor_completions.d/praison.fish}
      - {src: README.md, dst: /usr/share/doc/praison/README.md}
      - {src: docs, dst: /usr/share/doc/praison/docs, type: tree}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
