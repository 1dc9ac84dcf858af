package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/catalog"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
)

func catalogEntry(name string, tools ...string) catalog.Entry {
	entry := catalog.Entry{
		Server: catalog.Server{ID: catalog.ServerID(catalog.FromRegistry, "", name), Origin: catalog.FromRegistry, Name: name},
	}
	for _, tool := range tools {
		entry.Tools = append(entry.Tools, catalog.Tool{Name: tool, Slug: catalog.ToolSlug(tool), Fingerprint: tool})
		entry.Server.Scanned = 1
	}
	return entry
}

func hitNames(found catalog.Results) string {
	var servers, tools []string
	for _, server := range found.Servers {
		servers = append(servers, server.Name)
	}
	for _, tool := range found.Tools {
		tools = append(tools, tool.Name)
	}
	return fmt.Sprint(servers, tools)
}

func TestCatalogSearchRanksPagesAndFollowsAnotherReplica(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		writer := storetest.Open(t, config)
		reader := storetest.Open(t, config)
		index := new(catalog.Index)
		finds := func(query catalog.Query, want string) catalog.Results {
			t.Helper()
			found, err := index.Search(t.Context(), reader.Catalog(), query)
			storetest.Must(t, err)
			if hitNames(found) != want {
				t.Errorf("%+v finds %s, want %s", query, hitNames(found), want)
			}
			return found
		}
		storetest.Must(
			t,
			writer.PutCatalog(t.Context(), nil, catalogEntry("com.a/profiles", "getProfile", "list_files", "delete_file", "file"),
				catalogEntry("com.b/file"), catalogEntry("io.github.cat/files", "Größe", "天气查询"), catalogEntry("org.d/file", "100%")),
		)
		for text, want := range map[string]string{
			"file":                "[org.d/file com.b/file io.github.cat/files com.a/profiles] [file delete_file list_files getProfile]",
			"FILE, delete":        "[] [delete_file]",
			"profiles list":       "[] [list_files]",
			"github":              "[] []",
			"io.github.cat/files": "[io.github.cat/files] []",
			"GRÖ":                 "[] [Größe]",
			"查询":                  "[] [天气查询]",
			"%":                   "[] []",
			"":                    "[com.a/profiles io.github.cat/files org.d/file com.b/file] []",
		} {
			finds(catalog.Query{Text: text, Limit: 10}, want)
		}
		found := finds(
			catalog.Query{Text: "file", Limit: 2, ServerOffset: 1, ToolOffset: 2},
			"[com.b/file io.github.cat/files] [list_files getProfile]",
		)
		if !found.MoreServers || found.MoreTools || found.Size != (catalog.Size{Servers: 4, Scanned: 3}) {
			t.Errorf("more servers %t, more tools %t, size %v", found.MoreServers, found.MoreTools, found.Size)
		}
		finds(catalog.Query{Text: "file", Limit: 2, ServerOffset: 50, ToolOffset: 50}, "[] []")

		storetest.Must(
			t,
			writer.DeleteFromCatalog(t.Context(), nil, catalogEntry("com.b/file").Server.ID, catalogEntry("org.d/file").Server.ID),
		)
		storetest.Must(
			t,
			writer.PutCatalog(
				t.Context(),
				nil,
				catalogEntry("com.a/profiles", "move_file"),
				catalogEntry("com.b/file"),
				catalogEntry("a.new/file"),
			),
		)
		if found := finds(
			catalog.Query{Text: "file", Limit: 10},
			"[a.new/file com.b/file io.github.cat/files com.a/profiles] [move_file]",
		); found.Size.Servers != 4 {
			t.Errorf("the index holds %d servers", found.Size.Servers)
		}
	})
}

func TestRegistryNameByURLPrefersTheHostsOwner(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		store := storetest.Open(t, config)
		for _, name := range []string{"com.another/shop", "com.example/shop"} {
			entry := catalogEntry(name)
			entry.Server.Listing.Remotes = []catalog.Remote{{URL: "https://mcp.example.com/mcp"}, {URL: "https://mcp.example.com/mcp"}}
			storetest.Must(t, store.Catalog().Put(t.Context(), nil, entry))
		}
		names := map[string]string{"https://mcp.example.com/mcp": "com.example/shop", "https://mcp.example.com/mcp/": "", "": ""}
		for address, want := range names {
			name, err := store.Catalog().RegistryNameByURL(t.Context(), address)
			storetest.Must(t, err)
			if name != want {
				t.Errorf("%q gives %q, want %q", address, name, want)
			}
		}
	})
}

// fillCatalog stores 50,000 servers of ten tools. Names mix a few common words with many rare ones.
func fillCatalog(b *testing.B, store *models.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string { all := strings.Fields(words); return all[random.IntN(len(all))] }
	const verbs, nouns = "get get get list list create update delete search run", "user file issue order page table message project " +
		"record event"
	const syllables = "ka te ro mi su lan ver to ni pe da gor in es at ul"
	rare := func() string { return pick(syllables) + pick(syllables) + pick(syllables) }
	definition, err := risk.ParseDefinition(
		[]byte(`{"name":"delete_user","description":"` + strings.Repeat("Delete a user by id. ", 15) + `"}`),
	)
	storetest.Must(b, err)
	assessment := risk.Classify(definition)
	record := risk.Describe(risk.Subject{Scanned: true, Tools: []risk.Assessment{assessment}})
	for batch := range 500 {
		entries := make([]catalog.Entry, 100)
		for i := range entries {
			tools := make([]string, 10)
			for j := range tools {
				tools[j] = pick(verbs) + "_" + rare() + "_" + pick(nouns)
			}
			entries[i] = catalogEntry(fmt.Sprintf("io.github.%s%d/%s-%s-mcp", rare(), batch*100+i, rare(), pick(nouns)), tools...)
			entries[i].Server.Record = record
			path := strings.TrimPrefix(entries[i].Server.Name, "io.github.")
			entries[i].Server.Listing = catalog.Listing{Description: definition.Description[:100], Repository: "https://github.com/" + path,
				Packages: []catalog.Package{{Type: "npm", Identifier: "@" + path}}}
			for j := range entries[i].Tools {
				tool := &entries[i].Tools[j]
				tool.Assessment = assessment
				tool.Definition = string(definition.Raw)
				tool.Summary = definition.Description[:200]
			}
		}
		storetest.Must(b, store.Catalog().Put(b.Context(), nil, entries...))
	}
}

func BenchmarkCatalogSearch(b *testing.B) {
	for database, config := range map[string]func(testing.TB) models.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(database, func(b *testing.B) {
			store := storetest.Open(b, config(b))
			index := new(catalog.Index)
			fillCatalog(b, store)
			before := heapMiB()
			start := time.Now()
			storetest.Must(b, index.Refresh(b.Context(), store.Catalog()))
			loadTime := time.Since(start)
			memory := heapMiB() - before
			for _, text := range []string{
				"", "e", "ge", "get", "mcp", "user", "delete file", "user get", "e t a s r",
				"lanverto", "zq", "nosuchthing", "get nosuchthing", "User MCP server", "user-mcp", "@nosuch/user-mcp",
				"https://github.com/nosuch/user-mcp",
			} {
				b.Run("q="+text, func(b *testing.B) {
					var times []time.Duration
					for b.Loop() {
						start := time.Now()
						found, err := index.Search(b.Context(), store.Catalog(), catalog.Query{Text: text, Limit: 20})
						times = append(times, time.Since(start))
						if missing := strings.Contains(text, "nosuch") ||
							text == "zq"; err != nil ||
							missing != (len(found.Servers)+len(found.Tools) == 0) {
							b.Fatal(err, hitNames(found))
						}
					}
					slices.Sort(times)
					b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
					b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
					b.ReportMetric(loadTime.Seconds(), "index-s")
					b.ReportMetric(memory, "index-MiB")
				})
			}
		})
	}
}

func heapMiB() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / (1 << 20)
}
