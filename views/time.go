package views

import (
	"context"
	"net/url"
	"strings"
	"time"

	"toolgate/models"
)

type zoneKey struct{}

// WithZone sets the time zone of the components rendered under ctx.
func WithZone(ctx context.Context, zone *time.Location) context.Context {
	return context.WithValue(ctx, zoneKey{}, zone)
}

// Zone returns the reader's time zone, or UTC if it is not known.
func Zone(ctx context.Context) *time.Location {
	if zone, ok := ctx.Value(zoneKey{}).(*time.Location); ok {
		return zone
	}
	return time.UTC
}

// clockTime writes a time in the reader's zone, followed by that zone's name at the time.
func clockTime(ctx context.Context, at time.Time, layout string) string {
	at = at.In(Zone(ctx))
	name, _ := at.Zone()
	if strings.ContainsAny(name, "+-") {
		name = "UTC" + at.Format("-07:00")
	}
	return at.Format(layout) + " " + name
}

// fullTime is how pages write a time.
func fullTime(ctx context.Context, at time.Time) string { return clockTime(ctx, at, time.DateTime) }

// calendarDay writes the day that a time falls on in the reader's zone.
func calendarDay(ctx context.Context, at models.Instant) string {
	return at.Time().In(Zone(ctx)).Format("January 2, 2006")
}

// localInput writes a time as a datetime-local input takes it.
func localInput(ctx context.Context, at models.Instant) string {
	if at == 0 {
		return ""
	}
	return at.Time().In(Zone(ctx)).Format("2006-01-02T15:04:05")
}

// zonedQuery returns the page's query, with the zone of its times if it has any. They then mean the same wherever it is read.
func zonedQuery(ctx context.Context) url.Values {
	query := shell(ctx).URL.Query()
	if query.Get("tz") == "" && query.Get("from")+query.Get("until") != "" {
		query.Set("tz", Zone(ctx).String())
	}
	return query
}
