package ledger

import "toolgate/models/internal/record"

// Blame is the released name of Attribute.
func (v PolicyVersions) Blame(r *record.Record, baseline bool) { v.Attribute(r, baseline) }
