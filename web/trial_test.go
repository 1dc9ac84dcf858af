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
	v.submit(try, nil).is(422).has(`id="arg0-error"`, "name is required.", "price_cents is required.")
	v.submit(try, url.Values{"arg1": {`"7"`}}).is(422).has(`id="arg1-error"`, "price_cents must be a whole number.")
	v.submit(try, url.Values{"arguments": {`{"name":"Jug","price_cents":1,"colour":2}`}}).is(422).has("colour is not expected here.")
	v.submit(try, url.Values{"arg0": {"Jug"}, "arg1": {"1"}, "fingerprint": {"older"}}).is(http.StatusConflict).has("Jug")
	v.api("POST /tools/"+v.tool("sample-shop", "create_product").ID+"/try", `{"arguments":{"name":1}}`).
		is(422).has("name must be text.")
	v.submit(try, url.Values{"unchecked": {"on"}}).is(http.StatusOK).has("but the call failed")
	v.submit(try, url.Values{"arg0": {" Jug\r\n2"}, "arg1": {"150"}}).
		is(http.StatusOK).has("Record 2", ` Jug\n2`).lacks("but the call failed")
}
