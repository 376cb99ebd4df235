package guard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/guard/sandbox"
)

// homeToolchains lists where installers put programs and libraries in a home folder.
func homeToolchains() []string {
	return strings.Fields(`.local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
		.local/share/mise .local/share/pnpm .local/share/fnm .local/share/virtualenvs .local/share/gem .virtualenvs
		.pyenv .nvm .volta .bun .deno/bin .rustup .cargo/bin .cargo/registry .cargo/git go/bin go/pkg/mod sdk
		.asdf .tool-versions .rbenv .sdkman .m2/repository .nuget/packages .nix-profile`)
}

// toolchains lists what commands may read outside the project: the system's programs and the user's.
func (g *Guard) toolchains(home string) []string {
	paths := strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /etc/resolv.conf /opt /sys /snap
		/nix/store /gnu/store /home/linuxbrew/.linuxbrew /var/lib/dpkg /var/cache/fontconfig`)
	for _, name := range homeToolchains() {
		paths = append(paths, filepath.Join(home, name))
	}
	for name := range strings.FieldsSeq(`GOROOT GOMODCACHE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYTHONHOME PYTHONPATH NODE_PATH
		NVM_DIR JAVA_HOME RUSTUP_HOME GEM_HOME DOTNET_ROOT LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
		REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT`) {
		paths = append(paths, filepath.SplitList(g.Env.Get(name))...)
	}
	for _, dir := range filepath.SplitList(g.Env.Get("GOPATH")) {
		paths = append(paths, filepath.Join(dir, "pkg", "mod"))
	}
	for _, name := range []string{"registry", "git"} {
		paths = append(paths, filepath.Join(g.Env.Get("CARGO_HOME"), name))
	}
	for _, dir := range filepath.SplitList(g.Env.Get("PATH")) {
		paths = append(paths, dir)
		if prefix := filepath.Dir(filepath.Clean(dir)); isInstallation(prefix) && filepath.Base(prefix) != ".local" {
			paths = append(paths, prefix)
		}
	}
	slices.Sort(paths)
	var found []string
	for _, path := range slices.Compact(paths) {
		// A command can make what is in the workspace into a link to anywhere.
		if target := existing(path); target != "" && (target == path || !g.passesWorkspace(path)) {
			found = append(found, target)
		}
	}
	return found
}

// isInstallation tells the parent of a folder on PATH that holds a program's libraries from somebody's project.
func isInstallation(dir string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	return (has("lib") || has("libexec") || has("pkg/tool")) && !has(".git") && !has(".env")
}

func (g *Guard) passesWorkspace(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if sandbox.Within(g.Policy.Workspace, existing(dir)) {
			return true
		}
	}
	return false
}

// credentials lists the places that are hidden wherever they lie. They need not exist.
func (g *Guard) credentials() []string {
	paths := strings.Fields(`/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/security/opasswd /etc/ssh /etc/ssl/private
		/etc/pki/tls/private /etc/letsencrypt /etc/krb5.keytab /etc/environment /etc/kubernetes /etc/rancher /etc/wireguard
		/etc/NetworkManager/system-connections /etc/apt/auth.conf /etc/apt/auth.conf.d /etc/mysql/debian.cnf /etc/credstore
		/etc/secrets`)
	for i, path := range paths {
		paths[i] = existing(path)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	for _, path := range g.logins() {
		paths = append(paths, resolved(path))
	}
	for _, dir := range g.Policy.OwnDirs {
		paths = append(paths, resolved(dir))
	}
	return paths
}

// fillHome makes the commands' home folder: the user's toolchains are where programs expect them, and nothing else is.
func fillHome(dir, home string, v sandbox.View) error {
	for _, name := range homeToolchains() {
		if target := existing(filepath.Join(home, name)); target != "" {
			link := filepath.Join(dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(target, link)); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte(gitSettings(v)), 0o600)
}
