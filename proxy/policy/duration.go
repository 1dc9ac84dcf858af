package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	day       = 24 * time.Hour
	maxWindow = 366 * day
)

type timeUnit struct {
	name      string
	length    time.Duration
	spellings string
}

func timeUnits() []timeUnit {
	return []timeUnit{
		{"month", 30 * day, " month months mo monthly "},
		{"week", 7 * day, " week weeks w weekly "},
		{"day", day, " day days d daily "},
		{"hour", time.Hour, " hour hours hr hrs h hourly "},
		{"minute", time.Minute, " minute minutes min mins m "},
		{"second", time.Second, " second seconds sec secs s  "},
	}
}

var countAndUnit = regexp.MustCompile(`^(\d{1,12}(?:\.\d{1,9})?)?[\s\p{Zs}]*([a-z]*)$`)

// ParseWindow reads seconds, a duration such as 10m, or a unit such as day.
func ParseWindow(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if strings.HasSuffix(text, "M") && strings.Trim(text, "0123456789 ") == "M" {
		return 0, errors.New("M could mean minutes or months; write the unit out")
	}
	if groupedDigits.MatchString(text) {
		return 0, errSeparator
	}
	text = strings.ToLower(text)
	window, err := time.ParseDuration(text)
	if parts := countAndUnit.FindStringSubmatch(text); parts != nil && text != "" {
		count := oneCall
		if parts[1] != "" {
			count = decimal.RequireFromString(parts[1])
		}
		for _, unit := range timeUnits() {
			if strings.Contains(unit.spellings, " "+parts[2]+" ") {
				length := decimal.Min(count.Mul(decimal.NewFromInt(int64(unit.length))), decimal.NewFromInt(int64(2*maxWindow)))
				window = time.Duration(length.IntPart())
				err = nil
			}
		}
	}
	switch {
	case err != nil:
		return 0, errors.New("write seconds, a duration such as 10m, or minute, hour, day, week or month")
	case window < time.Second || window > maxWindow:
		return 0, errors.New("a window is from 1 second to 366 days")
	default:
		return window, nil
	}
}

// wholeUnits returns a window in the largest unit that divides it.
func wholeUnits(window time.Duration) (count int64, unit string) {
	for _, unit := range timeUnits() {
		if window%unit.length == 0 {
			return int64(window / unit.length), unit.name
		}
	}
	return 0, ""
}

// FormatWindow writes a window as ParseWindow reads it: "minute", "90 seconds".
func FormatWindow(window time.Duration) string {
	switch count, unit := wholeUnits(window); count {
	case 0:
		return window.String()
	case 1:
		return unit
	default:
		return fmt.Sprintf("%d %ss", count, unit)
	}
}

func everyWindow(window time.Duration) string {
	switch count, unit := wholeUnits(window); {
	case count != 1:
		return "every " + FormatWindow(window)
	case unit == "hour":
		return "an hour"
	default:
		return "a " + unit
	}
}

// formatWait rounds up, so that a caller who waits that long finds room.
func formatWait(wait time.Duration) string {
	for _, unit := range timeUnits()[2:] {
		if count := (wait + unit.length - 1) / unit.length; wait >= 2*unit.length || count > 1 && unit.length == time.Second {
			return fmt.Sprintf("%d %ss", count, unit.name)
		}
	}
	return "1 second"
}
