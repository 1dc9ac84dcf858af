package views

// WaysIn is the released name of [SignInOptions].
type WaysIn = SignInOptions

// SightingField is the released name of [ReviewedToolField].
const SightingField = ReviewedToolField
