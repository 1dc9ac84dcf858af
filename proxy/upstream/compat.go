package upstream

// Line is the released name of Route.
type Line = Route
