package core

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // the host may have no zones installed
)

// zoneName leaves out the other files that a host keeps beside its zones.
var zoneName = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)

// ParseZone reads the field "tz": a name from the IANA database, or "" for UTC.
func ParseZone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), " ", "_")
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if zoneName.MatchString(name) && name != "Local" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, Invalidf("tz", "%.60q is not a time zone. Give a name such as Europe/Berlin, America/New_York or UTC.", name)
}
