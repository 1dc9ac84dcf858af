package web

import (
	"net/http"
	"reflect"
	"testing"

	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
	"toolgate/web/ops/alerts/mailtest"
	"toolgate/web/ops/sso"
)

func TestASettingChangedAfterNewTakesEffect(t *testing.T) {
	v := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) { config.Site = proxy.Site{PublicURL: origin} }).
		member("owner@example.com", "acme")
	v.withShop("bot")
	v.api("GET /alerts/channels", "").has(`"email_available":false`)
	v.nobody().visit("/login").lacks("Acme ID")

	box := mailtest.New(t)
	mailTo(box)(new(proxy.Config), &v.service.Settings)
	v.service.SSO = &sso.Provider{Name: "Acme ID"}
	v.service.PolicyBytes = 10
	v.service.SignUpsPerHour = 1

	v.api("GET /alerts/channels", "").has(`"email_available":true`)
	v.nobody().submit("/forgot", fields("email", "owner@example.com")).is(http.StatusOK)
	v.mailed(box, "owner@example.com", "Reset your password")
	v.nobody().visit("/login").has("Acme ID")
	v.api("PUT /servers/sample-shop/policy", "default: allow").is(http.StatusUnprocessableEntity).has("limit of 10 bytes")
	v.nobody().submit("/signup", credentials("second@example.com", testPassword)).is(http.StatusTooManyRequests)
}

func TestTheReleasedMethodsReachTheFeatures(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "acme")

	// A feature that releasedMethodsOf left out would compile, and panic when called.
	embedded := reflect.ValueOf(v.service).Elem().FieldByName("releasedMethods")
	for i := range embedded.NumField() {
		if embedded.Field(i).IsNil() {
			t.Errorf("%s is nil", embedded.Type().Field(i).Name)
		}
	}

	_, _, err := v.service.CreateAgent(t.Context(), v.actor, ops.AgentSpec{Name: new("Laptop")})
	must(t, err)
	_, err = v.service.SetKeeping(t.Context(), v.actor, ops.KeepingSpec{Arguments: "keys"})
	must(t, err)
	v.api("GET /agents", "").has(`"name":"Laptop"`)
	v.api("GET /team/keeping", "").has(`"arguments":"keys"`)
}
