package replay

import (
	"toolgate/models"
	"toolgate/proxy/policy"
)

// Question is the released name of [CallOf].
func Question(past *models.PastCall) policy.Call { return CallOf(past) }

// Restate is the released name of [RebuildCall].
func Restate(store *models.TeamStore, record *models.Record) (policy.Call, error) {
	return RebuildCall(store, record)
}

// Was is the released name of [OriginalVerdict].
func Was(call *models.PastCall) policy.Verdict { return OriginalVerdict(call) }
