package models

import "time"

// InZone returns the moments at which a zone's clocks show what wall shows in UTC, the earlier first. There are two
// where the clocks go back. A time that they skip is read as if they had not changed yet.
func InZone(wall time.Time, zone *time.Location) []time.Time {
	readWithOffsetAt := func(at time.Time) (moment time.Time, shown bool) {
		_, offset := at.In(zone).Zone()
		moment = wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, actual := moment.Zone()
		return moment, actual == offset
	}
	before, shownBefore := readWithOffsetAt(wall.Add(-wholeDay))
	after, shownAfter := readWithOffsetAt(wall.Add(wholeDay))
	switch {
	case !shownAfter || after.Equal(before):
		return []time.Time{before}
	case !shownBefore:
		return []time.Time{after}
	}
	return []time.Time{before, after}
}
