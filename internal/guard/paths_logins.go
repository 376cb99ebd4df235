package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"praison/internal/dirtree"
)

// logins lists the files and folders in which the user's programs keep credentials under ordinary names:
// those of the home folder that lie in the workspace, and those that a variable names. They need not exist.
func (g *Guard) logins() []string {
	if g.Env == nil { // a first stage, whose view has them
		return nil
	}
	var paths []string
	if home := existing(g.Env.Get("HOME")); home != "" {
		for name := range strings.FieldsSeq(`.docker .azure .oci .config .mozilla .password-store .terraform.d
			.cargo/credentials .cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .gem/credentials .gitconfig
			.cache/huggingface/token .local/share/keyrings .bash_history .zsh_history`) {
			path := filepath.Join(home, name)
			if rel, _ := dirtree.Below(g.Policy.Workspace, path); rel != "" {
				paths = append(paths, path)
			}
		}
	}
	for name, value := range g.Env.vars {
		// GOOGLE_APPLICATION_CREDENTIALS and its like hold the path of the secret.
		if filepath.IsAbs(value) && (SecretName(name) || name == "KUBECONFIG") && isFile(value) && !slices.Contains(g.Policy.PassEnv, name) {
			paths = append(paths, value)
		}
	}
	return paths
}
