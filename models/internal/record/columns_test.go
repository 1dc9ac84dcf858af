package record

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

// releasedFields is how many fields the first release's record had. The expected values below are what that release made of them.
const releasedFields = 31

// filled returns a record in which each of the first n fields differs from all others.
func filled(n int) *Record {
	r := new(Record)
	for i := range n {
		switch field := reflect.ValueOf(r).Elem().Field(i); field.Kind() {
		case reflect.String:
			field.SetString(string(rune('a' + i)))
		case reflect.Bool:
			field.SetBool(true)
		default:
			field.SetInt(int64(i) * 1000)
		}
	}
	return r
}

func TestEachFieldHasTheColumnOfItsName(t *testing.T) {
	r := new(Record)
	fields := reflect.ValueOf(r).Elem()
	if fields.NumField() != len(columns) {
		t.Fatalf("Record has %d fields and the table %d columns", fields.NumField(), len(columns))
	}
	for i, column := range columns {
		name := fields.Type().Field(i).Name
		if !strings.EqualFold(name, strings.ReplaceAll(column.Name, "_", "")) {
			t.Errorf("the field %s has the column %s", name, column.Name)
		}
		if reflect.ValueOf(column.pointer(r)).Pointer() != fields.Field(i).Addr().Pointer() {
			t.Errorf("the column %s reads another field than %s", column.Name, name)
		}
	}
}

func TestTheHashIsTheReleasedOne(t *testing.T) {
	const want = "88a98b13671247dc78e808231a08f8fda7d0fccef869a006aba7e93da4c04fa1"
	if got := filled(len(columns)).ChainHash("previous"); got != want {
		t.Errorf("got %s; stored chains and exports would no longer verify", got)
	}
}

func TestAnExportedLineIsTheReleasedOneAndKeepsTheHash(t *testing.T) {
	const want = `{"seq":1000,"time":"1970-01-01T00:00:00.002Z","team_id":"a","agent_id":"d","agent":"e","member":"f","address":"g",` +
		`"client":"h","session":"i","request_id":"j","server_id":"k","server":"l","method":"m","tool":"n","category":"o","arguments":"p",` +
		`"arguments_digest":"q","verdict":"r","observed":"s","rule":"t","rule_line":20000,"policy_id":"v","policy_version":22000,` +
		`"reason":"x","approval_id":"y","approver":"z","outcome":"|","detail":"}","latency_us":29,"repeats":30000,"hash":"{"}`
	r := filled(releasedFields)
	line := r.Line()
	if got, err := json.Marshal(line); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if back := line.Record(); back != *r {
		t.Errorf("the line reads back as %+v", back)
	}
}

func TestTheCSVStartsWithTheReleasedColumns(t *testing.T) {
	const headings = "seq,time,agent,member,address,client,session,server,method,tool,category,verdict,observed,rule,policy_version," +
		"reason,approver,outcome,detail,latency_ms,repeats,arguments,arguments_digest,hash"
	const cells = "1000,1970-01-01T00:00:00.002Z,e,f,g,h,i,l,m,n,o,r,s,t,22000,x,z,|,},0.029,30000,p,q,{"
	if got := strings.Join(Headings(), ","); !strings.HasPrefix(got, headings) {
		t.Errorf("the headings are %s", got)
	}
	if got := strings.Join(filled(len(columns)).Cells(), ","); !strings.HasPrefix(got, cells) {
		t.Errorf("the cells are %s", got)
	}
}

func TestTheReplayedColumnsAreAllThatAPastCallNeeds(t *testing.T) {
	whole := filled(len(columns))
	read := *whole
	for _, column := range All().Without(Replayed) {
		column.Clear(&read)
	}
	if !reflect.DeepEqual(read.PastCall(), whole.PastCall()) {
		t.Errorf("a replay would see %+v", read.PastCall())
	}
}
