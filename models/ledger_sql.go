package models

import (
	"strconv"
	"strings"
)

type statement int

const (
	begin statement = iota
	commit
	rollback
	boundLockWaits
	lockTeam
	advanceChain
	insertOne
	insertFew
	insertMany
	fillOutcome
	fillNotSent
	countRepeats
	readCounter
	writeCounter
	spendContinuation
	findApproval
	readApproval
	spendApproval
	countPending
	insertApproval
	findGrant
	spendGrant
	readMark
	writeMark
	journalHead
	appendJournal
	trimJournal
	checkAssumed
	appendAssuming
	statementCount
)

const (
	approvalColumns = "id, status, decided_by, note, expires"
	asAssumed       = "(SELECT MAX(id) FROM journal) = ? AND EXISTS (SELECT 1 FROM teams WHERE id = ? AND config_version = ?)"
)

// statements is plain SQL, because GORM's reflection costs more than the queries do on the path of a call.
type statements [statementCount]string

func statementsFor(store *Store) *statements {
	texts := statements{
		begin:         "BEGIN IMMEDIATE",
		commit:        "COMMIT",
		rollback:      "ROLLBACK",
		journalHead:   "SELECT MAX(id) FROM journal",
		appendJournal: "INSERT INTO journal (id, page) VALUES (?, ?)",
		trimJournal:   "DELETE FROM journal WHERE id < ?",
		checkAssumed:  "SELECT " + asAssumed,
		// With INSERT … SELECT, SQLite would go through a temporary table. IGNORE skips a NULL page.
		appendAssuming: "INSERT OR IGNORE INTO journal (page, id) VALUES (CASE WHEN " + asAssumed + " THEN ? END, ?)",
		lockTeam:       "SELECT config_version, last_seq, last_hash FROM teams WHERE id = ?" + store.forUpdate(),
		advanceChain:   "UPDATE teams SET last_seq = ?, last_hash = ? WHERE id = ?",
		insertOne:      insertAlike(1, store.postgres),
		insertFew:      insertAlike(fewRecords, store.postgres),
		insertMany:     insertAlike(manyRecords, store.postgres),
		fillOutcome:    "UPDATE records SET outcome = ?, detail = ?, latency = ? WHERE team_id = ? AND seq = ? AND outcome = 'unknown'",
		fillNotSent: "UPDATE records SET outcome = 'not_sent', detail = ?, " +
			"latency = ? WHERE team_id = ? AND seq = ? AND outcome = 'unknown' RETURNING seq",
		countRepeats: "UPDATE records SET repeats = repeats + ? WHERE team_id = ? AND seq = ?",
		readCounter:  "SELECT buckets FROM counters WHERE team_id = ? AND name = ?",
		writeCounter: `INSERT INTO counters (team_id, name, buckets, expires) VALUES (?, ?, ?, ?)
			ON CONFLICT (team_id, name) DO UPDATE SET buckets = excluded.buckets, expires = excluded.expires`,
		spendContinuation: "DELETE FROM marks WHERE team_id = ? AND kind = 'continuation' AND name = ? AND expires > ? RETURNING value",
		findApproval: "SELECT " + approvalColumns + ` FROM approvals WHERE team_id = ? AND call_key = ? AND expires > ?
			AND status IN ('pending', 'approved', 'rejected') ORDER BY created DESC LIMIT 1`,
		readApproval:  "SELECT " + approvalColumns + " FROM approvals WHERE team_id = ? AND id = ? AND call_key = ?",
		spendApproval: "UPDATE approvals SET status = 'spent' WHERE team_id = ? AND id = ?",
		countPending:  "SELECT COUNT(*) FROM approvals WHERE team_id = ? AND status = 'pending' AND expires > ?",
		insertApproval: `INSERT INTO approvals (id, team_id, call_key, grant_key, record_seq, agent_id, agent, server_id, server,
			method, tool, sealed_arguments, approvers, created, expires, outside_seq, private_seq, status, decided_by, note, decided)
			VALUES (` + strings.Repeat("?, ", 17) + `'pending', '', '', 0)`,
		readMark: "SELECT value FROM marks WHERE team_id = ? AND kind = ? AND name = ?",
		writeMark: `INSERT INTO marks (team_id, kind, name, agent_id, server_id, value, expires) VALUES (?, ?, ?, ?, '', ?, ?)
			ON CONFLICT (team_id, kind, name) DO UPDATE SET value = excluded.value, expires = excluded.expires`,
		findGrant: "SELECT id, granted_by FROM grants WHERE team_id = ? AND grant_key = ? AND remaining > 0 AND expires > ? ORDER BY " +
			"expires LIMIT 1",
		spendGrant: "UPDATE grants SET remaining = remaining - 1 WHERE team_id = ? AND id = ?",
	}
	if store.postgres {
		texts[begin] = "BEGIN"
		// COMMIT is sent with the writes, so the server must give up before commitTimeout does.
		// Otherwise a call that was denied meanwhile is charged and recorded as allowed when the lock goes.
		texts[boundLockWaits] = "SET LOCAL lock_timeout = '5s'"
	}
	for i, text := range texts {
		texts[i] = keepPrepared + text
		if store.postgres {
			texts[i] = numberParameters(text)
		}
	}
	return &texts
}

func numberParameters(text string) string {
	for n := 1; strings.Contains(text, "?"); n++ {
		text = strings.Replace(text, "?", "$"+strconv.Itoa(n), 1)
	}
	return text
}
