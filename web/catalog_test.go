package web

import (
	"fmt"
	"html"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/web/internal/publiccatalog"
	"toolgate/web/ops/catalog"
	"toolgate/web/ops/catalog/registrytest"
)

const deleteOrder = `{"name":"delete_order","description":"Delete an order.",` +
	`"inputSchema":{"type":"object","properties":{"order_id":{"type":"string"}}}}`

func (s *testSite) syncCatalog(registry *registrytest.Registry) {
	s.t.Helper()
	syncer := catalog.Syncer{
		Store:    s.store,
		Sleep:    catalog.Sleep,
		Progress: func(string) {},
		Settings: catalog.Settings{Registry: registry.URL,
			Guard: &upstream.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}, Hosts: 1, MaxTools: 100},
	}
	_, err := syncer.Run(s.t.Context())
	must(s.t, err)
}

// listShop puts one scanned server into the catalogue, and returns its page.
func (s *testSite) listShop(tools ...string) (*upstreamtest.Server, *registrytest.Registry, string) {
	shop := upstreamtest.Start(s.t, upstreamtest.Legacy, tools...)
	registry := registrytest.Start(s.t, s.clock.Now)
	registry.Publish("com.example/shop", "1", registrytest.Remote(shop.URL), `"description":"<i>Orders</i>"`)
	s.syncCatalog(registry)
	return shop, registry, "/catalog/servers/" + models.CatalogID(models.FromRegistry, "", "com.example/shop")
}

func TestAnyoneReadsTheCatalogue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		anyone := s.nobody()
		anyone.visit("/catalog").is(http.StatusOK).has("toolgate catalog sync", "toolgate catalog import")
		const odd = "../<b>a/b?\u202e"
		_, registry, page := s.listShop(deleteOrder, `{"name":"`+odd+`"}`)
		registry.Publish("com.example/local", "1", `"packages":[{"registryType":"npm","identifier":"local"}]`)
		s.syncCatalog(registry)

		anyone.visit("/catalog?q=order+DELETE").is(http.StatusOK).has(page+"/tools/delete_order", "critical").lacks("com.example/local")
		anyone.visit("/catalog?q=nothing&tools=999999").is(http.StatusUnprocessableEntity)
		anyone.visit("/catalog?q=nothing").is(http.StatusOK).has("Nothing has that name")
		anyone.visit(page).
			is(http.StatusOK).
			has("of 100", "Add to my team", "&lt;i&gt;Orders", "⟨U+202E⟩", "First scanned").
			lacks("<i>", "<b>")
		anyone.visit(page + "?category=destructive").has("delete_order").lacks("⟨U+202E⟩")
		anyone.visit(page+"/tools/delete_order").is(http.StatusOK).has("destructive", "order_id", "/patterns/")
		anyone.visit(page + "/tools/" + models.ToolSlug(odd)).is(http.StatusOK).has("&lt;b&gt;").lacks("<b>")
		anyone.api("GET "+page, "").is(http.StatusOK).has(`"source":"`+registry.URL, `"scanned":true`, `"category":"destructive"`)
		anyone.api("GET "+page+"/tools/delete_order", "").is(http.StatusOK).has(`"definition":`+deleteOrder, `"recommendation"`)
		anyone.api("GET /catalog/search?q=shop", "").is(http.StatusOK).has(`"name":"com.example/shop"`, `"catalog_size":2`)
		anyone.api("GET "+page+"/tools/missing", "").is(http.StatusNotFound).has("no such record")
		anyone.visit(page + "x").is(http.StatusNotFound)

		local := "/catalog/servers/" + models.CatalogID(models.FromRegistry, "", "com.example/local")
		anyone.visit(local).has("Not scanned", "package that you run").lacks("of 100")
		anyone.api("GET "+local, "").has(`"scanned":false`, `"grade":""`, `"scan_note":"It is a package`)
	})
}

func TestATeamAndTheCatalogueGiveOneRecord(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	shop, _, page := s.listShop(deleteOrder, upstreamtest.Tool("list_orders"))
	member := s.member("a@example.com", "a")
	member.api("POST /servers", fmt.Sprintf(`{"name":"shop","url":%q}`, shop.URL)).is(http.StatusCreated)
	server, err := s.ops.Servers.Server(t.Context(), member.actor, "shop")
	must(t, err)
	own, err := s.ops.Tools.RiskRecord(t.Context(), member.actor, server)
	must(t, err)
	if public := decoded[risk.Record](s.nobody().api("GET "+page, "")); own.Grade == "" ||
		fmt.Sprintf("%+v", public) != fmt.Sprintf("%+v", own) {
		t.Errorf("the catalogue has\n%+v\nand the team\n%+v", public, own)
	}
}

func TestNothingOfATeamReachesTheCatalogue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		shop, registry, page := s.listShop(deleteOrder)
		reader := s.member("reader@example.com", "reader")
		everything := func() (bodies []string) {
			for _, route := range []string{"/catalog/records", "/catalog/changes", "/catalog/search", "/catalog/search?q=" + canary, page} {
				bodies = append(bodies, reader.api("GET "+route, "").is(http.StatusOK).lacks(canary).body)
			}
			return append(bodies, s.nobody().visit("/catalog").body, s.nobody().visit(page).body)
		}
		before := everything()
		team := newVictim(s)
		private := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool(canary))
		team.api("POST /servers", fmt.Sprintf(`{"name":%q,"url":%q}`, canary, private.URL)).is(http.StatusCreated)
		team.api("POST /servers", fmt.Sprintf(`{"name":"shop","url":%q}`, shop.URL)).is(http.StatusCreated)
		team.api("PUT /tools/"+team.tool("shop", "delete_order").ID+"/category", `{"category":"read","note":"`+canary+`"}`).
			is(http.StatusNoContent)
		team.api("POST /catalog/check?name="+canary, upstreamtest.Tool(canary)).is(http.StatusOK).has(canary)
		if after := everything(); !slices.Equal(before, after) {
			t.Errorf("the catalogue changed:\n%v\n%v", before, after)
		}
		requests := len(private.Received(""))
		s.syncCatalog(registry)
		everything()
		if len(private.Received("")) != requests {
			t.Error("a sync asked a team's server")
		}
	})
}

func TestAddToMyTeamLeadsThroughEitherWayIn(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	shop, _, page := s.listShop(deleteOrder)
	arrives := func(v *visitor, at answer) {
		t.Helper()
		for hops := 0; at.status == http.StatusSeeOther && hops < 5; hops++ {
			at = v.visit(at.header.Get("Location"))
		}
		at.is(http.StatusOK).has(`value="`+html.EscapeString(shop.URL)+`"`, `value="shop"`)
		v.visit("/t/acme").is(http.StatusOK)
	}
	account := url.Values{"email": {"a@example.com"}, "password": {testPassword}, "team": {"acme"}}
	for _, wayIn := range []string{"/signup", "/login"} {
		v := s.nobody()
		v.follow(v.visit(page + "/add")).has("Sign in")
		arrives(v, v.submit(wayIn, account))
		arrives(v, v.visit(page+"/add"))
		v.cookies[pendingLinkCookie] = "//elsewhere.example"
		v.visit("/t/acme").is(http.StatusOK)
	}
}

func TestAProductMirrorsTheCatalogueThroughRecordsAndChanges(t *testing.T) {
	type record struct{ ID, Source, Grade string }
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		product := s.member("a@example.com", "a")
		load := func(tool string, servers ...string) {
			var lines strings.Builder
			for _, server := range servers {
				fmt.Fprintf(&lines, `{"server":%q,"name":%q}`, server, tool)
			}
			_, err := catalog.Import{Data: []byte(lines.String()), Source: "partner", Prune: true, MaxTools: 5}.Run(t.Context(), s.store)
			must(t, err)
		}
		readAll := func(afterFirstPage func()) (mirror map[string]record, changes string) {
			mirror = map[string]record{}
			for cursor := ""; cursor != "" || changes == ""; afterFirstPage = func() {} {
				page := decoded[struct {
					Records []record
					Next    string `json:"next_cursor"`
					Changes string `json:"changes_cursor"`
				}](product.api("GET /catalog/records?limit=2&cursor="+cursor, "").is(http.StatusOK).has(`"definition":{"name"`,
					`"source":"partner"`))
				for _, r := range page.Records {
					mirror[r.ID] = r
				}
				cursor = page.Next
				changes = page.Changes
				afterFirstPage()
			}
			return mirror, changes
		}
		load("get_user", "b", "c", "d", "e", "f")
		mirror, cursor := readAll(func() { load("delete_user", "a", "c", "d", "e", "f") })
		for more := true; more; {
			page := decoded[struct {
				Changes []struct {
					ID     string
					Record *record
				}
				Next string `json:"next_cursor"`
				More bool
			}](product.api("GET /catalog/changes?limit=2&cursor="+cursor, "").is(http.StatusOK).has(`"source":"partner"`))
			for _, change := range page.Changes {
				delete(mirror, change.ID)
				if change.Record != nil {
					mirror[change.ID] = *change.Record
				}
			}
			cursor = page.Next
			more = page.More
		}
		if fresh, _ := readAll(func() {}); len(fresh) != 5 || !reflect.DeepEqual(mirror, fresh) {
			t.Errorf("the mirror has\n%v\nand the catalogue\n%v", mirror, fresh)
		}
		product.api("GET /catalog/changes?cursor=10", "").has(`"kind":"deleted"`, `"name":"b"`).lacks(`"record"`)
		product.api("GET /catalog/changes?cursor="+cursor, "").has(`"changes":[]`, `"next_cursor":"11"`)
		product.api("GET /catalog/changes?cursor=12", "").is(http.StatusUnprocessableEntity)
		product.api("GET /catalog/records?cursor=11", "").is(http.StatusBadRequest)
	})
}

func TestAMemberPastesAToolList(t *testing.T) {
	member := newSite(t, storetest.SQLite(t)).member("a@example.com", "a")
	member.follow(member.visit("/catalog/check")).has("Get its record")
	page := member.path("catalog", "check")
	member.submit(page, url.Values{"tools": {`{"tools":[` + deleteOrder + `]}`}}).is(http.StatusOK).has("of 100", "destructive", "order_id")
	member.submit(page, url.Values{"tools": {"[\nmy typing"}}).is(http.StatusUnprocessableEntity).has("line 2", "my typing")
	const mislabelled = `[{"name":"delete_note","description":"Delete a note.","annotations":{"readOnlyHint":true}}]`
	member.submit(page, url.Values{"tools": {mislabelled}}).
		has("annotations conflict", "contradict its words").
		lacks("low confidence", "is not sure")
	member.api("POST /catalog/check", "[]").is(http.StatusUnprocessableEntity).has("contains no tools")
	member.api("POST /catalog/check", deleteOrder).is(http.StatusOK).has(`"tool_count":1`, `"category":"destructive"`)
	member.visit("/catalog").has("The catalogue is empty")
}

func TestSearchesAreThrottledByNetwork(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).nobody()
	for range publiccatalog.SearchesPerMinute {
		v.api("GET /catalog/search?q=shop", "").is(http.StatusOK)
	}
	v.api("GET /catalog/search?q=shop", "").is(http.StatusTooManyRequests).has("Try again in 1 min")
	v.visit("/catalog?q=typed").is(http.StatusTooManyRequests).has(`id="results"`, `value="typed"`, "Try again in 1 min")
	elsewhere := v.request(http.MethodGet, "/catalog?q=shop", nil)
	elsewhere.RemoteAddr = "198.51.100.7:4000"
	v.send(elsewhere).is(http.StatusOK)
	v.clock.Advance(time.Minute)
	v.visit("/catalog?q=shop").is(http.StatusOK)
}
