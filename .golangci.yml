version: "2"

run:
  build-tags: [temporal]

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gochecknoinits, misspell, nolintlint, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: (^internal/cli/|^cmd/|^bench/|/catalog/generate/|_test\.go$)
      - linters: [depguard]
        path: _test\.go$
  settings:
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print.*|print|println|os\.(Exit|Stdout|Stderr))$
          msg: only internal/cli prints or exits
        - pattern: ^os\.(Setenv|Chdir|Getenv)$
          msg: recipes share a process; use guard.Env
    # Imports point down this list, never up: each layer is denied those before it.
    depguard:
      rules:
        starters:
          list-mode: lax
          files: ["**/internal/{batch,bot,serve,recipetest,eval,report}/**"]
          deny: [{pkg: praison/internal/cli}]
        app:
          list-mode: lax
          files: ["**/internal/app/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}]
        runner:
          list-mode: lax
          files: ["**/internal/{runner,recording,reuse}/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}]
        toolbox:
          list-mode: lax
          files: ["**/internal/toolbox/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}]
        flow:
          list-mode: lax
          files: ["**/internal/flow/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}]
        agent:
          list-mode: lax
          files: ["**/internal/agent/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow}]
        recipe:
          list-mode: lax
          files: ["**/internal/recipe/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}]
        llm:
          list-mode: lax
          files: ["**/internal/llm/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}, {pkg: praison/internal/recipe$}, {pkg: praison/internal/recipe/}]
        tools:
          list-mode: lax
          files: ["**/internal/tools/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}, {pkg: praison/internal/recipe$}, {pkg: praison/internal/llm},
            {pkg: praison/internal/recipe/}]
        document:
          list-mode: lax
          files: ["**/internal/document/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}, {pkg: praison/internal/recipe$}, {pkg: praison/internal/llm},
            {pkg: praison/internal/tools}, {pkg: praison/internal/recipe/}]
        guard:
          list-mode: lax
          files: ["**/internal/{guard,changes}/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}, {pkg: praison/internal/recipe$}, {pkg: praison/internal/llm},
            {pkg: praison/internal/tools}, {pkg: praison/internal/document}, {pkg: praison/internal/recipe/}]
        leaves:
          list-mode: lax
          files: ["**/internal/{journal,store,trace,rows,ooxml,wildcard,template,yamldoc,atomicfile,dirtree,needle,plaintext,fault}/**"]
          deny: [{pkg: praison/internal/cli}, {pkg: praison/internal/batch}, {pkg: praison/internal/bot},
            {pkg: praison/internal/serve}, {pkg: praison/internal/recipetest}, {pkg: praison/internal/eval},
            {pkg: praison/internal/report}, {pkg: praison/internal/app}, {pkg: praison/internal/runner},
            {pkg: praison/internal/recording}, {pkg: praison/internal/reuse}, {pkg: praison/internal/toolbox}, {pkg: praison/internal/flow},
            {pkg: praison/internal/agent}, {pkg: praison/internal/recipe$}, {pkg: praison/internal/llm},
            {pkg: praison/internal/tools}, {pkg: praison/internal/document}, {pkg: praison/internal/guard},
            {pkg: praison/internal/changes}, {pkg: praison/internal/recipe/}]
        builtin: # within tools: the sources of custom tools, then the built-ins, then the registry
          list-mode: lax
          files: ["**/internal/tools/builtin/**"]
          deny: [{pkg: praison/internal/tools/}]
          allow: [praison/internal/tools/builtin, praison/internal/tools/retry]
        registry:
          list-mode: lax
          files: ["**/internal/tools/*.go"]
          deny: [{pkg: praison/internal/tools/}]
