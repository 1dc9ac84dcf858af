package models

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"gorm.io/gorm"

	"toolgate/proxy/risk"
)

// Origin is the way by which a server came into the catalogue.
type Origin string

// The origins. Nothing that a team registers has one.
const (
	FromRegistry Origin = "registry"
	FromImport   Origin = "import"
)

// CatalogServer is a public server with its risk record.
type CatalogServer struct {
	ID     string
	Origin Origin
	// Source is the registry's URL, or what an import names.
	Source  string
	Name    string
	Listing Listing     `gorm:"serializer:json"`
	Profile Profile     `gorm:"serializer:json"`
	Record  risk.Record `gorm:"serializer:json"`
	// Classifier is the risk.Version that made the record.
	Classifier int
	// ScanURL is its open remote, if it has one. ScannedURL is where the stored tools were read.
	ScanURL, ScanHost, ScannedURL string
	// Scanned is when its tools were last read, and Tried when that was last attempted.
	Scanned, Tried Instant
	// NotBefore is when its host said that it may be asked again.
	NotBefore Instant
	// Problem says why the last attempt failed.
	Problem string
	// Listed is when the registry last named it.
	Listed Instant

	// The store keeps the rest. Seq numbers the last change.
	Seq                      int64
	Changed                  Instant
	Digest                   string
	SearchNames, SearchTools string
}

// Listing is what a publisher says of a server. Toolgate has checked none of it.
type Listing struct {
	Title         string    `json:"title,omitempty"`
	Description   string    `json:"description,omitempty"`
	Version       string    `json:"version,omitempty"`
	Deprecated    bool      `json:"deprecated"`
	StatusMessage string    `json:"status_message,omitempty"`
	Website       string    `json:"website,omitempty"`
	Repository    string    `json:"repository,omitempty"`
	Remotes       []Remote  `json:"remotes,omitempty"`
	Packages      []Package `json:"packages,omitempty"`
}

// Remote is an address at which a listed server is hosted.
type Remote struct {
	URL string `json:"url"`
	// Variables are the {placeholders} of URL, which each user fills in.
	Variables []string `json:"variables,omitempty"`
	// Headers are those that it requires.
	Headers []string `json:"required_headers,omitempty"`
}

// Package is a program that a user runs to get a listed server.
type Package struct {
	Type       string `json:"type"`
	Identifier string `json:"identifier"`
}

// ScanNote says why the server has no tools, or why they may be out of date. It is "" if all is well.
func (s *CatalogServer) ScanNote() string {
	switch remotes := s.Listing.Remotes; {
	case s.Origin == FromImport:
		return ""
	case s.Record.Scanned && s.ScannedURL != s.ScanURL:
		return strings.TrimSpace("This record was made at an address that is no longer listed as open, " + s.ScannedURL + ". " + s.Problem)
	case s.Problem != "" && s.Record.Scanned:
		return "The last scan failed, so this record is from the one before. " + s.Problem
	case s.Problem != "" || s.Record.Scanned:
		return s.Problem
	case s.ScanURL != "":
		return "It is waiting for its first scan."
	case len(remotes) > 0 && len(remotes[0].Variables) > 0:
		return "Its address differs for each user, who fills in " + strings.Join(remotes[0].Variables, ", ") + "."
	case len(remotes) > 0:
		return "It requires the header " + strings.Join(
			remotes[0].Headers,
			", ",
		) + ", and Toolgate scans only servers that are open to all."
	case len(s.Listing.Packages) > 0:
		return "It is a package that you run yourself, and Toolgate never runs a stranger's code."
	}
	return "Its listing gives no address that Toolgate can use."
}

// AddressToAdd returns the URL that a team would register, or "" if none is listed.
func (s *CatalogServer) AddressToAdd() string {
	if s.ScanURL == "" && len(s.Listing.Remotes) > 0 {
		return s.Listing.Remotes[0].URL
	}
	return s.ScanURL
}

// TeamName suggests what a team would call it. Many listings are named just com.example/mcp.
func (s *CatalogServer) TeamName() string {
	namespace, _, _ := strings.Cut(s.Name, "/")
	if s.Listing.Title == "" && slices.Contains([]string{"mcp", "server", "mcp-server"}, s.ShortName()) {
		return strings.TrimPrefix(namespace[strings.LastIndex(namespace, ".")+1:], "@")
	}
	return cmp.Or(s.Listing.Title, s.ShortName())
}

// ShortName is the name without its namespace.
func (s *CatalogServer) ShortName() string { return s.Name[strings.LastIndex(s.Name, "/")+1:] }

// CatalogTool is one tool of a public server.
type CatalogTool struct {
	ServerID string
	Position int
	// Slug stands for the name in a URL.
	Slug        string
	Name        string
	Summary     string
	Fingerprint string
	Assessment  risk.Assessment `gorm:"serializer:json"`
	Definition  string
}

// Parsed reads the definition.
func (t *CatalogTool) Parsed() risk.Definition {
	return (&Tool{Name: t.Name, Definition: t.Definition}).Parsed()
}

// CatalogEntry is a server with its tools.
type CatalogEntry struct {
	Server CatalogServer
	Tools  []CatalogTool
}

type catalogRemote struct{ ServerID, URL string }

var (
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
	plainName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// CatalogID returns a server's id, which is the same on every install. Imports
// from two sources may use one name for different servers.
func CatalogID(origin Origin, source, name string) string {
	if origin == FromRegistry {
		source = ""
	}
	return strings.TrimPrefix(readable(name)+"-"+Digest(string(origin), source, name)[:12], "-")
}

// ToolSlug returns the name itself if a URL can hold it as it is.
func ToolSlug(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return readable(name) + "~" + Digest(name)[:12]
}

func readable(name string) string {
	return strings.Trim(cutAtRune(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), 80), "-")
}

func (s *Store) catalogServers(ctx context.Context) *gorm.DB {
	return s.reader.WithContext(ctx).Omit("search_names", "search_tools")
}

// CatalogServer finds a server by id.
func (s *Store) CatalogServer(ctx context.Context, id string) (CatalogServer, error) {
	return one[CatalogServer](s.catalogServers(ctx).Where("id = ?", id))
}

// CatalogServers finds those of the ids that exist.
func (s *Store) CatalogServers(ctx context.Context, ids []string) (map[string]CatalogServer, error) {
	servers, err := all[CatalogServer](s.catalogServers(ctx).Where("id IN ?", ids))
	byID := make(map[string]CatalogServer, len(servers))
	for _, server := range servers {
		byID[server.ID] = server
	}
	return byID, err
}

// CatalogServersAfter pages through all servers by id.
func (s *Store) CatalogServersAfter(ctx context.Context, id string, limit int) ([]CatalogServer, error) {
	return all[CatalogServer](s.catalogServers(ctx).Where("id > ?", id).Order("id").Limit(limit))
}

// CatalogTools lists a server's tools in its own order.
func (s *Store) CatalogTools(ctx context.Context, serverID string) ([]CatalogTool, error) {
	return all[CatalogTool](s.reader.WithContext(ctx).Where("server_id = ?", serverID).Order("position"))
}

// CatalogToolSummaries is CatalogTools without the definitions, which can be large.
func (s *Store) CatalogToolSummaries(ctx context.Context, serverID string) ([]CatalogTool, error) {
	return all[CatalogTool](s.reader.WithContext(ctx).Omit("definition").Where("server_id = ?", serverID).Order("position"))
}

// CatalogTool finds one tool.
func (s *Store) CatalogTool(ctx context.Context, serverID, slug string) (CatalogTool, error) {
	return one[CatalogTool](s.reader.WithContext(ctx).Where("server_id = ? AND slug = ?", serverID, slug))
}

// RegistryNameByURL returns the name of the registry entry that has exactly this
// remote URL, or "". Anyone can list another's URL, so the entry whose
// namespace fits the host best is the one that counts.
func (s *Store) RegistryNameByURL(ctx context.Context, address string) (string, error) {
	var names []string
	err := s.reader.WithContext(ctx).Raw(`SELECT s.name FROM catalog_remotes r JOIN catalog_servers s ON s.id = r.server_id
		WHERE r.url = ? AND s.origin = ? ORDER BY s.id`, address, FromRegistry).Scan(&names).Error
	var host string
	if parsed, err := url.Parse(address); err == nil {
		host = parsed.Hostname()
	}
	for _, wanted := range []risk.NamespaceCheck{risk.NamespaceMatch, risk.NamespaceUnverified, risk.NamespaceMismatch} {
		for _, name := range names {
			if risk.CheckNamespace(name, host) == wanted {
				return name, err
			}
		}
	}
	return "", err
}
