package models

import (
	"encoding/json"
	"fmt"
	"time"

	"toolgate/models/internal/sqldb"
)

const (
	draftMark MarkKind = "policy_draft"
	// DraftLife is how long a draft is kept after its last change.
	DraftLife = 90 * 24 * time.Hour
)

// PolicyDraft is one member's unpublished text of one policy.
type PolicyDraft struct {
	Text string `json:"text"`
	// Base is the version that the text started from; 0 before the first.
	Base int64 `json:"base"`
}

// DraftKey names a draft. PolicyID is "" for the baseline, which can have a draft
// before it has an id.
type DraftKey struct{ MemberID, PolicyID string }

func (k DraftKey) name() string { return k.MemberID + "/" + k.PolicyID }

// PolicyDraft finds a member's draft.
func (t *TeamStore) PolicyDraft(key DraftKey) (draft PolicyDraft, err error) {
	mark, err := t.Mark(draftMark, key.name())
	if err != nil {
		return draft, err
	}
	return draft, json.Unmarshal([]byte(mark.Value), &draft)
}

// HasPolicyDrafts reports, by the policy's id, which policies a member has drafts of.
func (t *TeamStore) HasPolicyDrafts(memberID string) (map[string]bool, error) {
	prefix := DraftKey{MemberID: memberID}.name()
	marks, err := sqldb.All[Mark](scoped[Mark](t).Select("name").
		Where("kind = ? AND substr(name, 1, ?) = ? AND expires > ?", draftMark, len(prefix), prefix, At(t.store.db.Now())))
	if err != nil {
		return nil, fmt.Errorf("listing drafts: %w", err)
	}
	drafted := make(map[string]bool, len(marks))
	for _, mark := range marks {
		drafted[mark.Name[len(prefix):]] = true
	}
	return drafted, nil
}

// SavePolicyDraft stores a draft in place of the member's last.
func (tx *TeamTx) SavePolicyDraft(key DraftKey, draft PolicyDraft) error {
	value, err := json.Marshal(draft)
	if err != nil {
		return err
	}
	return tx.PutMark(Mark{Kind: draftMark, Name: key.name(), Value: string(value)}, DraftLife)
}

// DropPolicyDraft removes a draft, if there is one.
func (tx *TeamTx) DropPolicyDraft(key DraftKey) error {
	return scopedWrite[Mark](tx).Where("kind = ? AND name = ?", draftMark, key.name()).Delete(&Mark{}).Error
}
