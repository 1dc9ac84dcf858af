package sample_test

import (
	"net/http"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/proxy/sample"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

func TestEachTeamHasAShopOfItsOwn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		store := storetest.Open(t, config)
		client := upstream.NewClient(upstream.Config{Guard: &upstream.Guard{}, Sample: sample.New(store).ForTeam, MaxMessageBytes: 1 << 20})
		shops := map[string]*upstream.Target{}
		for _, slug := range []string{"ours", "theirs"} {
			team, _, err := store.CreateAccount(t.Context(), slug+"@example.com", "", slug, slug)
			storetest.Must(t, err)
			shops[slug], err = upstream.NewTarget(team.ID, models.Sample, models.Endpoint{URL: sample.URL})
			storetest.Must(t, err)
		}
		for _, step := range [][4]string{
			{"ours", "delete_product", `{"product_id":"p1"}`, "Enamel mug"},
			{"ours", "delete_product", `{"product_id":"p1"}`, "there is no product"},
			{"theirs", "list_products", `{}`, "Enamel mug"},
			{"ours", "create_product", `{"name":"Jug","price_cents":0}`, "above zero"},
			{"ours", "refund_order", `{"order_id":"o2","amount":500}`, `"refunded_cents":500`},
			{"ours", "refund_order", `{"order_id":"o2"}`, `"refunded_cents":6500`},
			{"ours", "refund_order", `{"order_id":"o2"}`, "has 0 left"},
			{"ours", "run_job", `{"job":"sales_total"}`, "92700 cents"},
			{"ours", "run_job", `{"job":"restock"}`, "Job run 2"},
			{"ours", "list_products", `{}`, "Enamel mug"},
		} {
			reply, err := client.Exchange(t.Context(), shops[step[0]], upstream.Session{Revision: wire.RevisionModern},
				upstream.Call{Method: wire.CallTool, Params: wire.Fields("name", wire.String(step[1])).With("arguments", []byte(step[2]))})
			storetest.Must(t, err)
			if !strings.Contains(string(reply.Raw), step[3]) {
				t.Errorf("%v: got %s", step, reply.Raw)
			}
		}
	})
}

func TestTheShopHasAToolOfEveryCategory(t *testing.T) {
	shop := sample.New(nil).ForTeam("")
	client := upstream.NewClient(
		upstream.Config{Guard: &upstream.Guard{}, Sample: func(string) http.Handler { return shop }, MaxMessageBytes: 1 << 20},
	)
	target, err := upstream.NewTarget("", models.Sample, models.Endpoint{URL: sample.URL})
	storetest.Must(t, err)
	found, err := client.Discover(t.Context(), target, 100)
	storetest.Must(t, err)
	seen := map[risk.Category]bool{}
	for _, definition := range found.Tools {
		tool, err := models.ClassifyTool(definition)
		storetest.Must(t, err)
		seen[tool.Category] = true
	}
	for _, category := range risk.Categories() {
		if !seen[category] {
			t.Errorf("no tool is classed as %s", category)
		}
	}
}
