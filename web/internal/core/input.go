package core

import (
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"toolgate/models"
)

// MaxEmailBytes is the longest address that SMTP carries.
const MaxEmailBytes = 254

// NormalEmail returns an address in the form in which it is stored.
func NormalEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }

// CleanEmail checks the field "email", and returns it in its normal form.
func CleanEmail(typed string) (string, error) {
	email := NormalEmail(typed)
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > MaxEmailBytes {
		return "", Invalidf("email", "Enter an email address, such as you@example.com.")
	}
	return email, nil
}

// ParseExpiry reads the field "expires": a future time, the end of a date, or "" for never.
func ParseExpiry(text string, now time.Time) (models.Instant, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	expires, err := time.Parse(time.RFC3339, text)
	if err != nil {
		expires, err = time.Parse(time.DateOnly, text)
		expires = expires.Add(24*time.Hour - time.Second)
	}
	switch {
	case err != nil:
		return 0, Invalidf("expires", "The expiry must be a date such as 2031-05-17, or a time such as 2031-05-17T09:00:00Z.")
	case !expires.After(now):
		return 0, Invalidf("expires", "The expiry must be in the future.")
	}
	return models.At(expires), nil
}

// CleanLine trims a one-line input and checks its length. what starts a sentence.
func CleanLine(field, what, text string, maxRunes int) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", Invalidf(field, "%s must be one line of plain text.", what)
	case utf8.RuneCountInString(text) > maxRunes:
		return "", Invalidf(field, "%s can have at most %d characters.", what, maxRunes)
	}
	return text, nil
}

// CleanName is CleanLine for the field "name", which must be given.
func CleanName(what, text string) (string, error) {
	name, err := CleanLine("name", what, text, 80)
	if err != nil {
		return "", err
	}
	if name == "" {
		return "", Invalidf("name", "%s is missing.", what)
	}
	return name, nil
}

const maxGroups = 50

// CheckRole checks the field "role".
func CheckRole(role models.Role) error {
	if !slices.Contains(models.Roles(), role) {
		return Invalidf("role", "The role must be owner, admin, policy_manager, approver, member or viewer.")
	}
	return nil
}

// CleanGroups checks the field "groups", and returns its names sorted and without duplicates.
func CleanGroups(groups []string) (clean []string, err error) {
	for _, group := range groups {
		if group, err = CleanLine("groups", "A group's name", group, 60); err != nil {
			return nil, err
		}
		if strings.Contains(group, ",") {
			return nil, Invalidf("groups", "A group's name cannot contain a comma. Give each group as an item of the list.")
		}
		if group != "" {
			clean = append(clean, group)
		}
	}
	slices.Sort(clean)
	clean = slices.Compact(clean)
	if len(clean) > maxGroups {
		return nil, Invalidf("groups", "Name at most %d groups.", maxGroups)
	}
	return clean, nil
}
