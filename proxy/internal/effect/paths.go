package effect

import (
	"path"
	"slices"
	"strings"
)

var (
	// Everything below these folders is taken to be secret.
	credentialFolders = []string{
		".ssh", ".aws", ".gnupg", ".azure", ".kube", ".docker", "gcloud", ".password-store", "keychains", "keyrings",
	}
	credentialFiles = []string{
		".env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".htpasswd", ".vault-token",
		".s3cfg", ".boto", ".claude.json", ".credentials.json", ".bash_history", ".zsh_history", ".dev.vars", "credentials",
		"credentials.json", "credentials.toml", "credentials.yml", "credentials.yaml", "secrets.json", "secrets.yaml", "secrets.yml",
		"secrets.toml", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig", "master.key", "terraform.tfstate", "terraform.tfvars",
	}
	credentialPatterns = []string{
		".env.*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.tfstate", "service-account*.json",
	}
	// These end the names of files that only show the form of a secret.
	harmlessEndings = []string{".example", ".sample", ".template", ".dist", ".pub", "known_hosts"}
	// Paths that hold secrets by their place, matched at the end.
	credentialPlaces = []string{"etc/shadow", "etc/gshadow", "gh/hosts.yml", ".codex/auth.json"}
)

// HoldsCredentials reports whether a path is one of the well-known places for keys and passwords. It cannot see symbolic links.
func HoldsCredentials(file string) bool {
	file = path.Clean(strings.ToLower(strings.ReplaceAll(file, `\`, "/")))
	parts := strings.Split(file, "/")
	name := parts[len(parts)-1]
	switch {
	case slices.ContainsFunc(harmlessEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }):
		return false
	case slices.Contains(credentialFiles, name), matchesAny(credentialPatterns, name):
		return true
	case name == "environ" && slices.Contains(parts, "proc"), strings.Contains(file+"/", "run/secrets/"):
		return true
	}
	inFolder := slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(credentialFolders, part) })
	return inFolder || slices.ContainsFunc(credentialPlaces, func(place string) bool { return strings.HasSuffix(file, place) })
}

// MayMatchCredentials is HoldsCredentials for a shell's pattern. One that names
// nothing in particular, such as *.json, counts only where it reaches hidden files.
func MayMatchCredentials(pattern string) bool {
	if HoldsCredentials(pattern) {
		return true
	}
	parts := strings.Split(strings.ToLower(pattern), "/")
	for _, part := range parts {
		if strings.HasPrefix(part, "*") {
			continue
		}
		matches := func(name string) bool { return matchesAny([]string{part}, name) }
		if slices.ContainsFunc(credentialFolders, matches) || slices.ContainsFunc(credentialFiles, matches) || matches("environ") {
			return true
		}
	}
	return false
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		return matched && err == nil
	})
}
