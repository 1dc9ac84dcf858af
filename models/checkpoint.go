package models

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

// Chain names one of a team's two hash chains.
type Chain string

// The chains.
const (
	CallChain  Chain = "calls"
	AdminChain Chain = "admin"
)

// CheckpointKind says what a checkpoint attests.
type CheckpointKind string

// The kinds.
const (
	// Head says that the chain had this hash at this length.
	Head CheckpointKind = "head"
	// Pruned says that retention removed the chain up to here.
	Pruned CheckpointKind = "pruned"
	// End closes an export, and is never stored.
	End CheckpointKind = "end"
)

// Checkpoint is a signed statement about a chain.
type Checkpoint struct {
	TeamID  string         `json:"team_id"`
	Chain   Chain          `json:"chain"`
	Kind    CheckpointKind `json:"kind"`
	Through int64          `json:"through"`
	Hash    string         `json:"hash"`
	Time    Instant        `json:"time_us"`
	// Outcomes, in an End, is a digest of the fields that the chain does not cover.
	Outcomes  string `json:"outcomes,omitempty" gorm:"-"`
	Signature string `json:"signature"`
}

func (c *Checkpoint) statement() []byte {
	return []byte(Digest("checkpoint/1", c.TeamID, string(c.Chain), string(c.Kind), strconv.FormatInt(c.Through, 10), c.Hash,
		strconv.FormatInt(int64(c.Time), 10), c.Outcomes))
}

// SignedBy checks the signature.
func (c *Checkpoint) SignedBy(key ed25519.PublicKey) bool {
	signature, err := base64.StdEncoding.DecodeString(c.Signature)
	return err == nil && len(key) == ed25519.PublicKeySize && ed25519.Verify(key, c.statement(), signature)
}

func (k *Keyring) signingKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(k.Derive("checkpoint"))
}

// CheckpointKey returns the public key that checkpoints are checked with.
func (k *Keyring) CheckpointKey() ed25519.PublicKey {
	return k.signingKey().Public().(ed25519.PublicKey)
}

// Sign dates and signs a checkpoint.
func (s *Store) Sign(c Checkpoint) Checkpoint {
	c.Time = At(s.db.Now())
	c.Signature = base64.StdEncoding.EncodeToString(ed25519.Sign(s.keys.signingKey(), c.statement()))
	return c
}

// ChainHead returns the length and last hash of a chain.
func (t *TeamStore) ChainHead(chain Chain) (Checkpoint, error) {
	head := Checkpoint{TeamID: t.teamID, Chain: chain, Kind: Head}
	if chain == CallChain {
		team, err := t.Flushed().Info()
		head.Through = team.LastSeq
		head.Hash = team.LastHash
		return head, err
	}
	events, err := t.AdminEvents(0, 1)
	if len(events) > 0 {
		head.Through = events[0].Seq
		head.Hash = events[0].Hash
	}
	return head, err
}

// ChainStart returns the checkpoint that the kept part of a chain follows: the
// zero value if nothing was pruned.
func (t *TeamStore) ChainStart(chain Chain) (Checkpoint, error) {
	start, err := sqldb.One[Checkpoint](scoped[Checkpoint](t).Where("chain = ? AND kind = ?", chain, Pruned).Order("through DESC"))
	if errors.Is(err, ErrNotFound) {
		return Checkpoint{}, nil
	}
	return start, err
}

// Checkpoints lists the heads that were signed after a seq, oldest first.
func (t *TeamStore) Checkpoints(chain Chain, after int64, limit int) ([]Checkpoint, error) {
	return sqldb.All[Checkpoint](
		scoped[Checkpoint](t).Where("chain = ? AND kind = ? AND through > ?", chain, Head, after).Order("through").Limit(limit),
	)
}

// SignHeads signs the head of every chain that has grown since its last checkpoint.
// Replicas that do so together only repeat each other.
func (s *Store) SignHeads(ctx context.Context) error {
	const signed = "COALESCE((SELECT MAX(through) FROM checkpoints c WHERE c.team_id = teams.id AND c.chain = ? AND c.kind = 'head'), 0)"
	for chain, length := range map[Chain]string{CallChain: "last_seq", AdminChain: "(SELECT MAX(seq) FROM admin_events e WHERE " +
		"e.team_id = teams.id)"} {
		var teamIDs []string
		if err := s.db.Reader.WithContext(ctx).Model(&Team{}).Where(length+" > "+signed, chain).Pluck("id", &teamIDs).Error; err != nil {
			return err
		}
		for _, teamID := range teamIDs {
			head, err := s.Team(ctx, teamID).ChainHead(chain)
			if err != nil {
				return fmt.Errorf("reading the head of a chain: %w", err)
			}
			signed := s.Sign(head)
			if err := s.db.Writer.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&signed).Error; err != nil {
				return fmt.Errorf("storing a checkpoint: %w", err)
			}
		}
	}
	return nil
}

// NewestCheckpoint returns the greatest length that has been signed for a chain.
func (t *TeamStore) NewestCheckpoint(chain Chain) (through int64, err error) {
	err = scoped[Checkpoint](t).Where("chain = ? AND kind = ?", chain, Head).Select("COALESCE(MAX(through), 0)").Scan(&through).Error
	return through, err
}
