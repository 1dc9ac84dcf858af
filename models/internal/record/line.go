package record

import (
	"reflect"
	"strings"
	"time"

	"toolgate/models/internal/value"
	"toolgate/proxy/risk"
)

// RecordLine is a record as exports and streams carry it. It holds all that the
// hash covers, exactly, so that the hash can be computed again from it.
type RecordLine struct {
	Seq             int64         `json:"seq"`
	Time            time.Time     `json:"time"`
	TeamID          string        `json:"team_id"`
	AgentID         string        `json:"agent_id"`
	Agent           string        `json:"agent"`
	Member          string        `json:"member"`
	Address         string        `json:"address"`
	Client          string        `json:"client"`
	Session         string        `json:"session"`
	RequestID       string        `json:"request_id"`
	ServerID        string        `json:"server_id"`
	Server          string        `json:"server"`
	Method          string        `json:"method"`
	Tool            string        `json:"tool"`
	Category        risk.Category `json:"category"`
	Arguments       string        `json:"arguments"`
	ArgumentsDigest string        `json:"arguments_digest"`
	Verdict         string        `json:"verdict"`
	Observed        string        `json:"observed"`
	Rule            string        `json:"rule"`
	RuleLine        int           `json:"rule_line"`
	PolicyID        string        `json:"policy_id"`
	PolicyVersion   int64         `json:"policy_version"`
	Reason          string        `json:"reason"`
	ApprovalID      string        `json:"approval_id"`
	Approver        string        `json:"approver"`
	Outcome         Outcome       `json:"outcome"`
	Detail          string        `json:"detail"`
	LatencyMicros   int64         `json:"latency_us"`
	Repeats         int64         `json:"repeats"`
	Hash            string        `json:"hash"`
}

// lineColumns holds the column for each field of RecordLine, matched by its JSON name. The
// time and the latency have another form there, and are converted on their own.
var lineColumns = func() map[int]Column {
	byIndex := map[int]Column{}
	for field := range reflect.TypeFor[RecordLine]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if column, found := All().Named(name); found && name != "time" {
			byIndex[field.Index[0]] = column
		}
	}
	return byIndex
}()

// Line returns the record's exported form.
func (r *Record) Line() RecordLine {
	line := RecordLine{Time: r.Time.Time(), LatencyMicros: r.Latency.Microseconds()}
	fields := reflect.ValueOf(&line).Elem()
	for index, column := range lineColumns {
		if column.IsText() {
			fields.Field(index).SetString(*column.Text(r))
		} else {
			fields.Field(index).SetInt(column.Number(r))
		}
	}
	return line
}

// Record reverses Line.
func (l *RecordLine) Record() Record {
	r := Record{Time: value.At(l.Time), Latency: time.Duration(l.LatencyMicros) * time.Microsecond}
	fields := reflect.ValueOf(l).Elem()
	for index, column := range lineColumns {
		if column.IsText() {
			*column.Text(&r) = fields.Field(index).String()
		} else {
			column.SetNumber(&r, fields.Field(index).Int())
		}
	}
	return r
}
