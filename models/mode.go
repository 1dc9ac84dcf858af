package models

// Mode is the switch that a team, a server and an agent each have.
type Mode string

// The positions of the switch.
const (
	Active   Mode = "active"
	ReadOnly Mode = "read_only"
	Paused   Mode = "paused"
)

// Valid reports whether m is one of the modes.
func (m Mode) Valid() bool { return m == Active || m == ReadOnly || m == Paused }
