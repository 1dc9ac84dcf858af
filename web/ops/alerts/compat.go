package alerts

import "context"

// TellOwners is the released name of [Engine.NotifyOwners].
func (e *Engine) TellOwners(ctx context.Context) error { return e.NotifyOwners(ctx) }
