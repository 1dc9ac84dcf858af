package risk

import (
	"slices"
	"strings"
)

// VendorOfNamespace returns, in lower case, the well-known vendors that own the domain of a
// registry name such as com.stripe/mcp. One company may have several names.
func VendorOfNamespace(registryName string) (names []string) {
	domain := namespaceDomain(registryName)
	for _, v := range vendors {
		if slices.Contains(v.domains, domain) || slices.Contains(v.domains, strings.TrimPrefix(domain, "mcp.")) {
			names = append(names, strings.ToLower(v.name))
		}
	}
	return names
}
