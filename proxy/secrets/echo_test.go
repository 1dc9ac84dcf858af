package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"strings"
	"testing"
)

func TestARecordMasksWhatANameSuggests(t *testing.T) {
	for raw, want := range map[string]string{
		`{"pass":"a","smtpPass":"b","DB_PWD":"/c","pwd":"d/e!"}`:   `{"pass":"@","smtpPass":"@","DB_PWD":"@","pwd":"@"}`,
		`{"credentials":"a:b","pin":1234,"bot_token":"12345678"}`:  `{"credentials":"@","pin":"@","bot_token":"@"}`,
		`{"credentials":{"user":"a","in":{"n":1234}},"x":"y"}`:     `{"credentials":{"user":"@","in":{"n":"@"}},"x":"y"}`,
		`{"creds":[{"a":"b"},{"a":"c"}],"x":{"y":"z"}}`:            `{"creds":[{"a":"@"},{"a":"@"}],"x":{"y":"z"}}`,
		`{"bypass":"a","pwd":"/home/ann","page_token":"12345678"}`: `{"bypass":"a","pwd":"/home/ann","page_token":"12345678"}`,
	} {
		if got := string(MaskForRecord([]byte(raw))); got != strings.ReplaceAll(want, "@", Marker) {
			t.Errorf("%s became %s", raw, got)
		}
	}
	if _, kind := MaskJSON([]byte(`{"pass":"first"}`)); kind != "" {
		t.Errorf("a policy's guard would now deny a call, for a %s", kind)
	}
}

func TestAnEchoIsMaskedInAnySpelling(t *testing.T) {
	const secret = `Zq"7 &ü/\<x%41😀k9Lw`
	inJSON := func(text string) string {
		quoted, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		return string(quoted[1 : len(quoted)-1])
	}
	document := []byte(`{"user":"ann","db":{"pass":"` + inJSON(secret) + `"},"pwd":"x9!"}`)
	for _, echo := range []string{
		secret, inJSON(secret), inJSON(inJSON(secret)), url.QueryEscape(secret), url.PathEscape(url.QueryEscape(secret)),
		html.EscapeString(secret), strings.Trim(fmt.Sprintf("%+q", secret), `"`), strings.ToUpper(secret), secret[:9], secret[4:],
		base64.RawStdEncoding.EncodeToString([]byte(secret)), hex.EncodeToString([]byte(secret)), "x9!", "x9%21",
	} {
		if got := MaskEchoes("ann: "+echo+" is wrong", document); got != "ann: "+Marker+" is wrong" {
			t.Errorf("%s became %s", echo, got)
		}
	}
}

func FuzzMaskEchoes(f *testing.F) {
	f.Add(`%zz \u12 \ud83d &amp &#x41; \`, `\`)
	f.Fuzz(func(t *testing.T, text, secret string) {
		quoted, err := json.Marshal("Q7" + secret + "k9Lw5x")
		if err != nil {
			t.Fatal(err)
		}
		if got := MaskEchoes(text+" k9Lw5x", []byte(`{"password":`+string(quoted)+`}`)); strings.Contains(got, "k9Lw5x") {
			t.Errorf("%q became %q", text, got)
		}
	})
}
