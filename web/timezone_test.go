package web

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"toolgate/models/storetest"
)

func TestRowsAndFiltersShareTheReadersTimeZone(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.call(agent.Token, "list_orders", "{}")
	audit := v.path("audit")
	v.visit(audit).has("2030-01-02 03:04:05 UTC", "Times are in UTC")

	v.cookies["toolgate_browser_zone"] = "America/New_York"
	v.visit(audit+"?from=2030-01-01T22:00&until=2030-01-01T23:00").has("2030-01-01 22:04:05 EST", "tz=America%2FNew_York")
	v.visit(v.path("admin-log")).has("2030-01-01 22:04:05 EST").lacks("03:04:05 UTC")

	v.submit(v.path("time-zone"), fields("tz", "Mars/Olympus")).is(422).has("is not a time zone", `value="Mars/Olympus"`)
	v.submit(v.path("time-zone"), fields("tz", "Local")).is(422)
	v.follow(v.submit(v.path("time-zone"), fields("tz", "Asia/Kathmandu", "next", audit))).has("2030-01-02 08:49:05 UTC+05:45")
	shared := "?from=2030-01-01T22:00&until=2030-01-01T23:00&tz=America/New_York"
	v.visit(audit+shared).has("08:49:05", `value="2030-01-02T08:45:00"`, `name="tz" value="Asia/Kathmandu"`)
	v.visit(v.path("audit", "1")).has("2030-01-02 08:49:05.000 UTC+05:45")

	const inUTC = "from=2030-01-02T03:00&until=2030-01-02T04:00"
	v.api("GET /audit?"+inUTC, "").has(`"time":"2030-01-02T03:04:05Z"`)
	v.visit(v.path("audit", "export") + "?format=csv&" + inUTC).has("2030-01-02T03:04:05Z")
	v.api("GET /audit?tz=nowhere", "").is(422)
	v.follow(v.submit(v.path("time-zone"), fields("tz", "", "next", audit))).has("22:04:05 EST")
}

func TestTimesAcrossAChangeOfTheClocks(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	// In New York, 01:30 comes twice on this day.
	v.clock.Advance(time.Date(2030, time.November, 3, 4, 30, 0, 0, time.UTC).Sub(v.clock.Now()))
	for range 4 {
		v.call(agent.Token, "list_orders", "{}")
		v.clock.Advance(time.Hour)
	}
	if got := v.seqs("tz=America/New_York&from=2030-11-03T01:15&until=2030-11-03T01:45"); !slices.Equal(got, []int64{3, 2}) {
		t.Errorf("the repeated hour holds %v", got)
	}
	if got := v.seqs("tz=America/New_York&from=2030-11-03T02:00"); !slices.Equal(got, []int64{4}) {
		t.Errorf("the hour after it holds %v", got)
	}
	v.api("GET /overview?over=week&tz=America/New_York", "").is(http.StatusOK).
		has(`{"start":"2030-11-03T00:00:00-04:00","end":"2030-11-04T00:00:00-05:00","allow":4`)
}
