package audit

import (
	"net/url"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// timeRangeOf reads "from" and "until". One that names no offset is in the zone "tz", or else in UTC.
// Where the clocks go back and a time comes twice, the range takes in both.
func timeRangeOf(query url.Values, now time.Time) (from, until models.Instant, err error) {
	zone, err := core.ParseZone(query.Get("tz"))
	if err != nil {
		return 0, 0, err
	}
	// Both are parsed before either is refused, because a page shows the filter again beside the error.
	starts, fromErr := parseTime("from", query.Get("from"), zone, now)
	ends, untilErr := parseTime("until", query.Get("until"), zone, now)
	if len(starts) > 0 {
		from = max(models.At(starts[0]), 1)
	}
	if len(ends) > 0 {
		until = max(models.At(ends[len(ends)-1]), 1)
	}
	switch {
	case fromErr != nil:
		return from, until, fromErr
	case untilErr != nil:
		return from, until, untilErr
	case until != 0 && until < from:
		return from, until, core.Invalidf("until", "“until” is before “from”, so no record could match.")
	}
	return from, until, nil
}

// parseTime reads a time, or a while ago such as 24h. It returns each moment that the text can mean, the earlier first.
func parseTime(field, text string, zone *time.Location, now time.Time) ([]time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	// An offset's plus sign becomes a space in a URL that was not escaped.
	if at := strings.LastIndexByte(text, ' '); at > len(time.DateOnly) {
		text = text[:at] + "+" + text[at+1:]
	}
	joined := strings.Replace(text, " ", "T", 1)
	if at, err := time.Parse(time.RFC3339, joined); err == nil {
		return []time.Time{at}, nil
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if wall, err := time.Parse(layout, joined); err == nil {
			return models.InZone(wall, zone), nil
		}
	}
	if ago, err := policy.ParseWindow(text); err == nil {
		return []time.Time{now.Add(-ago)}, nil
	}
	return nil, core.Invalidf(field, "“%s” must be a time such as 2031-05-17T09:00:00Z, a date, or a relative time such as 24h.", field)
}
