package billing

import (
	"testing"
	"time"
)

func TestPricesAreWordedInTheirCurrencysUnit(t *testing.T) {
	for want, price := range map[string]Price{
		"49 USD a month":           {4900, "usd", "month", 1},
		"1,299.05 EUR a year":      {129905, "eur", "year", 1},
		"4,900 JPY every 3 months": {4900, "jpy", "month", 3},
		"15.050 KWD every 2 weeks": {15050, "kwd", "week", 2},
	} {
		if got := price.Money() + " " + price.Period(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMonthsAreThoseOfUTC(t *testing.T) {
	name, ends := Month(time.Date(2031, 1, 1, 0, 30, 0, 0, time.FixedZone("ahead", 3600)))
	if name != "2030-12" || !ends.Equal(time.Date(2031, 1, 1, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got %s, ending %s", name, ends)
	}
}
