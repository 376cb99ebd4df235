package guard

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// commandEnv is a command's environment: the variables that it may have, then the sandbox's folders, then what was asked for.
// An unconfined command has no folders of its own.
func (g *Guard) commandEnv(own folders, dir string, command Command) []string {
	vars, named := map[string]string{}, command.named()
	for name, value := range g.Env.vars {
		if g.passes(name, command.ByRecipe && named[name]) && (own.home == "" || !namesBlockedPath(name) || slices.Contains(g.Policy.PassEnv, name)) {
			vars[name] = value
		}
	}
	vars["PWD"] = dir
	if g.protected != nil { // Python would write its caches beside protected tests
		vars["PYTHONDONTWRITEBYTECODE"] = "1"
	}
	if own.home != "" {
		vars["HOME"], vars["TMPDIR"] = own.home, own.temp
		vars["XDG_CACHE_HOME"] = cmp.Or(vars["XDG_CACHE_HOME"], own.cache)
	}
	maps.Copy(vars, command.Env)
	return assignments(vars)
}

// passes reports whether commands get a variable. No list of names can tell every secret, so the list is of what is known to be none.
func (g *Guard) passes(name string, namedByRecipe bool) bool {
	value := g.Env.vars[name]
	return slices.Contains(g.Policy.PassEnv, name) || (namedByRecipe || public(name)) && !g.Env.withholds(name) && MaskTokens(value) == value
}

// withheld lists the variables that a command names and does not get, which the shell would take for empty.
func (g *Guard) withheld(command Command) (names []string) {
	for name := range command.named() {
		if _, given := command.Env[name]; !given && g.Env.vars[name] != "" && !g.passes(name, command.ByRecipe) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// named returns the variables that a command has as $NAME or ${NAME}, or as %NAME% for cmd.exe.
func (c Command) named() map[string]bool {
	names := map[string]bool{}
	for _, word := range c.Argv {
		for i := range len(word) {
			if word[i] != '$' && word[i] != '%' {
				continue
			}
			rest := strings.TrimPrefix(word[i+1:], "{")
			if end := skip(rest, 0, "_"); word[i] == '$' || strings.HasPrefix(rest[end:], "%") {
				names[rest[:end]] = true
			}
		}
	}
	return names
}

// publicNames are the variables that every command gets. A * stands for any ending.
const publicNames = `PATH HOME PWD USER LOGNAME SHELL TERM COLORTERM NO_COLOR FORCE_COLOR COLUMNS LINES TZ TMPDIR TMP TEMP XDG_*
	LANG LANGUAGE LC_* SOURCE_DATE_EPOCH
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA
	PROGRAMFILES* PSMODULEPATH OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS

	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	GIT_SSL_CAINFO GIT_AUTHOR_* GIT_COMMITTER_* GIT_EXEC_PATH GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM SSH_AUTH_SOCK

	CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS
	CMAKE_PREFIX_PATH SDKROOT DEVELOPER_DIR NIX_PATH NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_SSL_CERT_FILE HOMEBREW_PREFIX ASDF_DIR ASDF_DATA_DIR
	GOROOT GOPATH GOBIN GOMODCACHE GOCACHE GOTMPDIR GOFLAGS GOOS GOARCH GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOTOOLCHAIN
	GOWORK GOEXPERIMENT GOMAXPROCS GO111MODULE CGO_*
	PYTHONPATH PYTHONHOME PYTHONUTF8 PYTHONIOENCODING PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONPYCACHEPREFIX
	VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_CERT
	PIP_CACHE_DIR UV_INDEX_URL UV_DEFAULT_INDEX UV_CACHE_DIR UV_PYTHON* UV_PROJECT_ENVIRONMENT
	NODE_PATH NODE_ENV NODE_OPTIONS NODE_EXTRA_CA_CERTS NVM_DIR NVM_BIN VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_DIR
	NPM_CONFIG_REGISTRY NPM_CONFIG_PREFIX NPM_CONFIG_CACHE
	CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE
	JAVA_HOME* CLASSPATH MAVEN_HOME M2_HOME GRADLE_HOME SDKMAN_DIR ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT
	GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION RUBYLIB BUNDLE_PATH BUNDLE_GEMFILE PERL5LIB

	CI GITHUB_ACTIONS GITHUB_ACTOR GITHUB_API_URL GITHUB_BASE_REF GITHUB_HEAD_REF GITHUB_REF GITHUB_REF_NAME GITHUB_REF_TYPE
	GITHUB_EVENT_NAME GITHUB_JOB GITHUB_REPOSITORY GITHUB_REPOSITORY_OWNER GITHUB_RUN_* GITHUB_SERVER_URL GITHUB_SHA
	GITHUB_WORKFLOW GITHUB_WORKSPACE RUNNER_OS RUNNER_ARCH
	GITLAB_CI CI_COMMIT_* CI_MERGE_REQUEST_* CI_PROJECT_* CI_PIPELINE_* CI_DEFAULT_BRANCH CI_JOB_ID CI_JOB_NAME CI_JOB_URL CI_SERVER_URL
	CIRCLECI CIRCLE_BRANCH CIRCLE_SHA1 CIRCLE_TAG BUILDKITE BUILDKITE_BRANCH BUILDKITE_COMMIT BUILDKITE_TAG
	JENKINS_URL BUILD_NUMBER BUILD_URL JOB_NAME BRANCH_NAME GIT_BRANCH GIT_COMMIT`

// public reports whether a variable is of the path, the locale, a toolchain or CI's public facts.
func public(name string) bool {
	name, listed := strings.ToUpper(name), publicSet()
	for end := range len(name) {
		if listed[name[:end+1]+"*"] {
			return true
		}
	}
	return listed[name]
}

var publicSet = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(publicNames) {
		set[name] = true
	}
	return set
})

// namesBlockedPath reports whether a variable points programs at a cache or a socket that the sandbox keeps from them.
// Without it they use the scratch folder.
func namesBlockedPath(name string) bool {
	switch strings.ToUpper(name) {
	case "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMP", "TEMP",
		"GOCACHE", "GOTMPDIR", "NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "PYTHONPYCACHEPREFIX",
		"GIT_CONFIG_GLOBAL", "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS":
		return true
	}
	return false
}

func assignments(vars map[string]string) []string { return NewEnv(vars).Environ() }
