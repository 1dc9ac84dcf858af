package proxy

import (
	"context"
	"time"

	"toolgate/models"
)

// contactsPerWrite keeps each write short, since calls wait for SQLite's writer.
const contactsPerWrite = 20

type lastSeen struct {
	models.Contact
	at time.Time
}

// updateLastSeen stores that the agent has been in touch, about once a minute. One job stores a team's
// contacts, so that a change by an admin does not queue behind thousands of them.
func updateLastSeen(r *request, client string) {
	store := r.proxy.Store
	t := r.team
	contact := models.Contact{AgentID: r.agent.ID, Client: client, TokenHash: r.identity.tokenHash}
	if !t.lastSeenDue(lastSeen{contact, r.started}, r.agent.TokenHash) || !t.queueContact(contact) {
		return
	}
	r.proxy.jobs.Go("store when agents were last seen", func(ctx context.Context) {
		for contacts := t.nextContacts(); len(contacts) > 0; contacts = t.nextContacts() {
			// Nothing depends on it, and a later request tries again.
			_ = store.NoteContacts(ctx, t.id, contacts)
		}
	})
}

// queueContact reports whether a job has to be started. It drops a contact if the store has fallen far behind.
func (t *team) queueContact(contact models.Contact) (needsJob bool) {
	const maxUnstored = 20_000
	t.mu.Lock()
	defer t.mu.Unlock()
	needsJob = t.unstored == nil
	if len(t.unstored) < maxUnstored {
		t.unstored = append(t.unstored, contact)
	}
	return needsJob
}

// nextContacts returns none when the job is to end.
func (t *team) nextContacts() []models.Contact {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.unstored) == 0 {
		t.unstored = nil
		return nil
	}
	next := t.unstored[:min(len(t.unstored), contactsPerWrite)]
	t.unstored = t.unstored[len(next):]
	return next
}

// lastSeenDue reports whether a contact must be stored: a minute has passed, the client has
// another name, or it is the first with the agent's current token.
func (t *team) lastSeenDue(contact lastSeen, currentHash string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.lastSeen[contact.AgentID]
	since := contact.at.Sub(last.at)
	newClient := contact.Client != "" && contact.Client != last.Client && (last.Client == "" || since > time.Second)
	newToken := contact.TokenHash == currentHash && last.TokenHash != currentHash
	if since <= time.Minute && !newClient && !newToken {
		return false
	}
	t.lastSeen[contact.AgentID] = contact
	return true
}
