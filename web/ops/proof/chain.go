// Package proof writes a team's logs out and checks their hash chains, in the
// store or in an export. It knows nothing of roles or of how results are shown.
package proof

import (
	"crypto/ed25519"
	"fmt"
	"time"

	"toolgate/models"
)

// link is an entry of either chain.
type link struct {
	seq  int64
	time models.Instant
	hash string
	// compute returns the hash that the entry should have after the given one.
	compute func(previous string) string
}

func recordLink(r *models.Record) link    { return link{r.Seq, r.Time, r.Hash, r.ChainHash} }
func eventLink(e *models.AdminEvent) link { return link{e.Seq, e.Time, e.Hash, e.ChainHash} }

// Break is the first place at which a chain does not hold.
type Break struct {
	// Seq is the first record at fault, or the first that may be.
	Seq     int64  `json:"seq"`
	Message string `json:"message"`
}

func (b *Break) Error() string { return b.Message }

func broken(seq int64, format string, args ...any) error {
	return &Break{seq, fmt.Sprintf(format, args...)}
}

// Report says how much of a chain has been found whole.
type Report struct {
	// First is 1 unless retention has removed the start.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Signed is the last seq that a stored checkpoint covers.
	Signed int64 `json:"signed"`
	// LongestUnsigned is the longest that a record waited for its checkpoint. A
	// long wait means downtime, or that checkpoints were removed.
	LongestUnsigned time.Duration `json:"-"`
}

// checker follows a chain link by link.
type checker struct {
	Report
	key    ed25519.PublicKey
	teamID string
	chain  models.Chain
	hash   string
	// unsignedSince is the time of the first link after Signed.
	unsignedSince models.Instant
}

func (c *checker) checkSignature(point models.Checkpoint) error {
	if !point.SignedBy(c.key) || point.TeamID != c.teamID || point.Chain != c.chain {
		return broken(c.Signed+1, "the checkpoint through record %d was changed, or signed for another log or with another key",
			point.Through)
	}
	return nil
}

// start begins after the records that retention removed, if a checkpoint says that it did.
func (c *checker) start(pruned models.Checkpoint) error {
	if pruned.Through != 0 {
		if err := c.checkSignature(pruned); err != nil {
			return err
		}
	}
	c.First = pruned.Through + 1
	c.Last = pruned.Through
	c.Signed = pruned.Through
	c.hash = pruned.Hash
	return nil
}

// checkLink takes the next link. previous is the hash that it claims to follow, if it says.
func (c *checker) checkLink(next link, previous *string) error {
	switch {
	case next.seq > c.Last+1:
		return broken(c.Last+1, "record %d was removed", c.Last+1)
	case next.seq <= c.Last:
		return broken(next.seq, "record %d is out of order, or appears twice", next.seq)
	case next.compute(c.hash) == next.hash && (previous == nil || *previous == c.hash):
	case previous != nil && *previous != c.hash && next.compute(*previous) == next.hash && c.Last >= c.First:
		return broken(c.Last, "record %d was changed and given a new hash, which record %d does not follow", c.Last, next.seq)
	default:
		return broken(next.seq, "record %d was changed", next.seq)
	}
	c.Last = next.seq
	c.hash = next.hash
	if c.unsignedSince == 0 {
		c.unsignedSince = next.time
	}
	return nil
}

// checkCheckpoint takes a checkpoint that should describe the chain as followed so far.
func (c *checker) checkCheckpoint(point models.Checkpoint) error {
	if err := c.checkSignature(point); err != nil {
		return err
	}
	switch {
	case point.Through > c.Last:
		return broken(c.Last+1, "record %d was removed", c.Last+1)
	case point.Through < c.Last:
		return broken(point.Through+1, "record %d appears before the checkpoint that should precede it: it was added or reordered",
			point.Through+1)
	case point.Hash != c.hash:
		return broken(c.Signed+1,
			"one of the records %d to %d was changed, and the hashes after it were recomputed: they do not match the signed checkpoint",
			c.Signed+1, c.Last)
	}
	if point.Kind == models.Head {
		if c.unsignedSince != 0 {
			c.LongestUnsigned = max(c.LongestUnsigned, point.Time.Time().Sub(c.unsignedSince.Time()))
		}
		c.Signed = point.Through
		c.unsignedSince = 0
	}
	return nil
}
