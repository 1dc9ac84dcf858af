package web

import (
	"net/http"
	"net/url"
	"testing"

	"toolgate/models/storetest"
)

func TestTryItSaysWhatWentWrong(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.withShop("Laptop")
	try := v.path("tools", v.tool("sample-shop", "create_product").ID, "try")
	v.submit(try, url.Values{"arg0": {"Jug"}, "arg1": {"1,50"}}).is(422).has("a whole number, such as 12", `value="1,50"`)
	v.submit(try, nil).is(http.StatusOK).has("but the call failed")
	v.submit(try, url.Values{"arg0": {"Jug"}, "arg1": {"150"}}).is(http.StatusOK).has("Record 2").lacks("but the call failed")
}
