package core

import "slices"

// ListEdit is a user's change to a list of names, such as a member's groups.
type ListEdit struct {
	// Shown is the list that the user saw. If it is nil, Saved replaces the list.
	Shown []string
	Saved []string
}

// Apply makes the user's additions and removals in the current list, and keeps those that others made meanwhile.
func (e ListEdit) Apply(current []string) []string {
	if e.Shown == nil {
		return e.Saved
	}
	merged := []string{}
	for _, name := range current {
		removed := slices.Contains(e.Shown, name) && !slices.Contains(e.Saved, name)
		if !removed {
			merged = append(merged, name)
		}
	}
	for _, name := range e.Saved {
		if !slices.Contains(e.Shown, name) && !slices.Contains(merged, name) {
			merged = append(merged, name)
		}
	}
	return merged
}
