package ledger

import (
	"strconv"
	"strings"
	"time"

	"toolgate/models/internal/sqldb"
	"toolgate/models/internal/value"
)

type statement int

const (
	begin statement = iota
	commit
	rollback
	limitLockWaits
	lockTeam
	advanceChain
	insertOne
	insertFew
	insertMany
	insertArrays
	fillOutcome
	fillOutcomes
	fillNotSent
	countRepeats
	readCounter
	readCounters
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
	readMarks
	writeMark
	journalHead
	appendJournal
	trimJournal
	checkFastPath
	appendOnFastPath
	statementCount
)

const (
	approvalColumns = "id, status, decided_by, note, expires, decided_via, confirmed"
	fastPathHolds   = "(SELECT MAX(id) FROM journal) = ? AND EXISTS (SELECT 1 FROM teams WHERE id = ? AND config_version = ?)"
)

// statements is plain SQL, because GORM's reflection costs more than the queries do on the path of a call.
type statements [statementCount]string

func statementsFor(db *sqldb.DB) *statements {
	texts := statements{
		begin:         "BEGIN IMMEDIATE",
		commit:        "COMMIT",
		rollback:      "ROLLBACK",
		journalHead:   "SELECT MAX(id) FROM journal",
		appendJournal: "INSERT INTO journal (id, page) VALUES (?, ?)",
		trimJournal:   "DELETE FROM journal WHERE id < ?",
		checkFastPath: "SELECT " + fastPathHolds,
		// With INSERT … SELECT, SQLite would go through a temporary table. IGNORE skips a NULL page.
		appendOnFastPath: "INSERT OR IGNORE INTO journal (page, id) VALUES (CASE WHEN " + fastPathHolds + " THEN ? END, ?)",
		lockTeam:         "SELECT config_version, last_seq, last_hash FROM teams WHERE id = ?" + db.ForUpdate(),
		advanceChain:     "UPDATE teams SET last_seq = ?, last_hash = ? WHERE id = ?",
		insertOne:        insertOneStatement(),
		insertFew:        insertRowsStatement(fewRecords),
		insertMany:       insertRowsStatement(manyRecords),
		fillOutcome:      "UPDATE records SET outcome = ?, detail = ?, latency = ? WHERE team_id = ? AND seq = ? AND outcome = 'unknown'",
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
	if db.Postgres {
		texts[begin] = "BEGIN"
		texts[readCounters] = "SELECT name, buckets FROM counters WHERE team_id = ? AND name = ANY(?)"
		texts[readMarks] = "SELECT kind, name, value FROM marks WHERE team_id = ? AND kind = ANY(?) AND name = ANY(?)"
		texts[insertArrays] = insertArraysStatement()
		// As a join with the arrays it could get a plan that reads all of the team's records.
		texts[fillOutcomes] = `UPDATE records SET outcome = ($3::TEXT[])[array_position($2, seq)],
			detail = ($4::TEXT[])[array_position($2, seq)], latency = ($5::BIGINT[])[array_position($2, seq)]
			WHERE team_id = $1 AND seq = ANY($2::BIGINT[]) AND outcome = 'unknown'`
		// COMMIT is sent with the writes, so the server must give up before the DB's CallTimeout does.
		// Otherwise a call that was denied meanwhile is charged and recorded as allowed when the lock goes.
		texts[limitLockWaits] = "SET LOCAL lock_timeout = '5s'"
	}
	for i, text := range texts {
		if db.Postgres {
			texts[i] = numberParameters(text)
		} else {
			texts[i] = sqldb.KeepPrepared + text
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

// micros returns a time as a statement's argument.
func micros(t time.Time) int64 { return int64(value.At(t)) }
