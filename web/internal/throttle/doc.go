// Package throttle limits how often something may be tried, either on one replica
// or, through the store, on all of them.
package throttle
