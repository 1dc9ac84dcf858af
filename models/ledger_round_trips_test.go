package models_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/models/storetest"
	"toolgate/proxy/policy"
)

// longerThanThePoolTrusts is an idle time after which the pool would test a connection with a round trip of its own.
const longerThanThePoolTrusts = 1100 * time.Millisecond

// databaseLink stands between a store and PostgreSQL.
type databaseLink struct {
	// trips counts the writes to the server. The driver makes one for each round trip.
	trips atomic.Int64

	mu      sync.Mutex
	clients []net.Conn
}

type countingWriter struct {
	io.Writer
	writes *atomic.Int64
}

func (w countingWriter) Write(data []byte) (int, error) {
	w.writes.Add(1)
	return w.Writer.Write(data)
}

func (l *databaseLink) listen(t *testing.T, target string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	t.Cleanup(func() { storetest.Must(t, listener.Close()) })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				t.Error(err)
				return
			}
			l.mu.Lock()
			l.clients = append(l.clients, client)
			l.mu.Unlock()
			relay := func(to io.Writer, from net.Conn) {
				_, _ = io.Copy(to, from) // either side may hang up
				_ = client.Close()
				_ = server.Close()
			}
			go relay(countingWriter{server, &l.trips}, client)
			go relay(client, server)
		}
	}()
	return listener.Addr().String()
}

func (l *databaseLink) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, client := range l.clients {
		_ = client.Close() // it may be closed already
	}
}

func linkedFixture(t *testing.T) (*fixture, *databaseLink) {
	config := storetest.Postgres(t)
	address, err := url.Parse(config.DatabaseURL)
	storetest.Must(t, err)
	link := new(databaseLink)
	address.Host = link.listen(t, address.Host)
	config.DatabaseURL = address.String()
	return newFixture(t, config), link
}

func TestALoneCallWaitsForTwoRoundTripsToPostgres(t *testing.T) {
	t.Parallel()
	b, link := linkedFixture(t)
	const limits = "{default: allow, all_tools: {rate_limit: [3/hour, 9/minute, 9/day]}}"
	newEntry := func() *models.Entry {
		entry := b.entry("a", limits)
		entry.HubSession = "session"
		entry.Flow.Role = policy.FlowRole{Outside: true}
		return entry
	}
	b.commitEntry(newEntry()) // which prepares the statements
	for _, idle := range []time.Duration{0, longerThanThePoolTrusts} {
		entry := newEntry()
		time.Sleep(idle)
		before := link.trips.Load()
		b.want("verdict", b.commitEntry(entry).Verdict, policy.Allow)
		b.want("round trips after "+idle.String(), link.trips.Load()-before, 2)
	}
	b.want("verdict over the limit", b.commit("a", limits).Verdict, policy.Deny)
}

func TestACallSurvivesConnectionsThatDiedWhileIdle(t *testing.T) {
	t.Parallel()
	b, link := linkedFixture(t)
	b.commit("a", twiceAnHour)
	entry := b.entry("a", twiceAnHour)
	// A read beside a transaction leaves two connections in the pool.
	b.write(func(*models.TeamTx) error {
		_, err := b.read().ConfigVersion()
		return err
	})
	link.cut()
	b.want("verdict", b.commitEntry(entry).Verdict, policy.Allow)
	b.want("records", len(b.records()), 2)
}

func TestACallInAnEndedSessionLeavesNothing(t *testing.T) {
	withFixture(t, func(t *testing.T, b *fixture) {
		inSession := func(id string) *models.Entry {
			entry := b.entry("a", twiceAnHour)
			entry.HubSession = id
			return entry
		}
		b.want("verdict", b.commitEntry(inSession("first")).Verdict, policy.Allow)
		b.write(func(tx *models.TeamTx) error {
			return tx.PutMark(models.Mark{Kind: models.EndedMark, Name: "first"}, time.Hour)
		})
		if _, err := b.ledger.Commit(t.Context(), inSession("first")); !errors.Is(err, ledger.ErrSessionEnded) {
			t.Errorf("the error is %v", err)
		}
		b.want("verdict in another session", b.commitEntry(inSession("second")).Verdict, policy.Allow)
		b.want("records", len(b.records()), 2)
	})
}

func TestOutcomesThatShareACommitReachTheirOwnRecords(t *testing.T) {
	withFixture(t, func(_ *testing.T, b *fixture) {
		results := []ledger.Result{
			{Outcome: models.OK, Latency: 3},
			{Outcome: models.ToolError, Detail: `{"a", NULL} \`, Latency: 1},
			{Outcome: models.ToolError, Detail: "NULL", Latency: 2},
		}
		var receipts []models.Receipt
		for range results {
			receipts = append(receipts, b.commit("a", allowing))
		}
		for _, i := range []int{2, 0, 1} {
			b.ledger.Finish(receipts[i], results[i])
		}
		b.ledger.Flush(b.t.Context(), b.team.ID)
		for i, stored := range b.records() {
			b.want("outcome", ledger.Result{Outcome: stored.Outcome, Detail: stored.Detail, Latency: stored.Latency}, results[i])
		}
	})
}

func TestNotingAContactDoesNotWaitForTheTeamsLock(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.Postgres(t))
	agent := models.Agent{Name: "Laptop", TokenHash: "current", TokenUnused: true}
	b.write(func(tx *models.TeamTx) error { return tx.CreateAgent(&agent) })
	noted := func(contact models.Contact) models.Agent {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		contact.AgentID = agent.ID
		b.write(func(*models.TeamTx) error { return b.store.NoteContacts(ctx, b.team.ID, []models.Contact{contact}) })
		stored, err := b.read().Agent(agent.ID)
		storetest.Must(t, err)
		return stored
	}
	first := noted(models.Contact{TokenHash: "replaced", Client: "Zed"})
	b.want("last seen", first.LastSeen, models.At(b.clock.Now()))
	b.want("unused after the replaced token", first.TokenUnused, true)
	second := noted(models.Contact{TokenHash: "current"})
	b.want("unused after its own token", second.TokenUnused, false)
	b.want("client", second.LastClient, "Zed")
}
