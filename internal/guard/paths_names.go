package guard

import (
	"bytes"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// RepliesFolder is the name of the reply cache. It is hidden wherever it lies, also from a run that uses another.
const RepliesFolder = "praison-replies"

// dockerFolder has Docker's logins in its config.json. Projects keep Dockerfiles there too, so the rest of it is open.
const dockerFolder = ".docker"

// keyHead is how much of a file's start PrivateKey looks at.
const keyHead = 512

func privateKey() rule { return rule{level: Hidden, why: "it is a private key or holds credentials"} }

// fold spells a path so that names which any file system takes for the same are equal.
func fold(path string) string {
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return strings.Map(func(r rune) rune {
				if unicode.Is(unicode.Cf, r) { // HFS+ ignores these
					return -1
				}
				return unicode.ToLower(unicode.ToUpper(r))
			}, norm.NFC.String(path))
		}
	}
	return strings.ToLower(path)
}

// plainName drops what Windows ignores in a name: a stream, and dots and spaces at the end.
func plainName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	for name != "" && (name[len(name)-1] == '.' || name[len(name)-1] == ' ') {
		name = name[:len(name)-1]
	}
	return name
}

// judgeNames applies the rules that hold in every folder to a folded path.
func judgeNames(rel string) rule {
	var verdict rule
	var parent string
	for name := range strings.SplitSeq(rel, separator) {
		switch name = plainName(name); {
		case secretsName(name):
			return rule{level: Hidden, why: "files of that name hold secrets"}
		case keyName(name), parent == dockerFolder && name == "config.json":
			return privateKey()
		case name == RepliesFolder:
			return ownFolder()
		case name == ".git":
			verdict = rule{level: ReadOnly, why: "it belongs to Git"}
		}
		parent = name
	}
	return verdict
}

// secretsName reports whether a name is one that programs give to their file of secrets, and not to a sample of it.
func secretsName(name string) bool {
	ending := path.Ext(name)
	switch stem := strings.TrimSuffix(name, ending); {
	case strings.HasPrefix(name, ".env"), ending == ".env" && stem != "go", strings.HasSuffix(stem, ".env") && (ending == ".local" || ending == ".bak"):
	case name == "bot.yaml", name == "bot.yml", name == ".secrets", name == ".dev.vars", ending == ".tfstate", strings.HasSuffix(stem, ".tfstate"):
	case name == "local.settings.json", strings.TrimSuffix(name, ".json") == "terraform.tfvars", strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".auto.tfvars"):
	case isSettings(ending) && (stem == "credentials" || strings.HasPrefix(stem, "client_secret") ||
		strings.HasPrefix(strings.TrimPrefix(name, "."), "secrets.") || strings.HasSuffix(stem, ".secrets")):
	default:
		return false
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		switch word {
		case "example", "sample", "template", "tmpl", "dist":
			return false
		}
	}
	return true
}

func isSettings(ending string) bool {
	switch ending {
	case ".toml", ".json", ".yaml", ".yml", ".ini", ".cfg", ".conf", ".properties", ".tfvars", ".txt":
		return true
	}
	return false
}

func keyName(name string) bool {
	switch name {
	case ".ssh", ".gnupg", ".aws", ".kube", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc",
		".npmrc", ".yarnrc.yml", ".htpasswd", ".dockercfg", ".vault-token", ".my.cnf", ".s3cfg", ".boto", ".terraformrc":
		return true
	}
	switch path.Ext(name) {
	case ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore":
		return true
	case ".pem": // certificates share the ending, and programs need their CA bundles
		return containsAny(name, "key", "priv") && !containsAny(name, "pub") ||
			name != "ca.pem" && !containsAny(name, "cert", "crt", "csr", "chain", "bundle", "roots", "pub")
	case "", ".bak", ".old":
		kind, ok := strings.CutPrefix(name, "id_")
		return ok && (strings.HasPrefix(kind, "rsa") || strings.HasPrefix(kind, "dsa") ||
			strings.HasPrefix(kind, "ecdsa") || strings.HasPrefix(kind, "ed25519"))
	}
	return false
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// PrivateKey reports whether a file that starts with head is a private key, whatever its name:
// in PEM, OpenSSH, PGP or PuTTY form, or a service account's JSON. Such a file is hidden.
func PrivateKey(head []byte) bool {
	head = bytes.TrimLeft(head[:min(len(head), keyHead)], "\ufeff \t\r\n")
	switch {
	case bytes.HasPrefix(head, []byte("-----BEGIN ")):
		return bytes.Contains(head, []byte(" PRIVATE KEY"))
	case bytes.HasPrefix(head, []byte("{")):
		return bytes.Contains(head, []byte(`"private_key"`)) && bytes.Contains(head, []byte(`"-----BEGIN `))
	}
	return bytes.HasPrefix(head, []byte("PuTTY-User-Key-File-"))
}
