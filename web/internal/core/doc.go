// Package core holds what every feature shares: the actor, the errors that users
// see, input cleaning, and the helpers that read and change a team as an actor.
// It holds no state and imports no feature.
package core
