package condition

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func outcome(source, args string) string {
	c, err := Compile(source, Tool)
	if err != nil {
		return "invalid: " + err.Error()
	}
	holds, err := c.Holds(&Input{Args: []byte(args)})
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(holds)
}

// cases reads lines whose columns are parted by " ; ".
func cases(t *testing.T, file string) (rows [][]string) {
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			rows = append(rows, strings.Split(line, " ; "))
		}
	}
	return rows
}

func TestConditions(t *testing.T) {
	for _, row := range cases(t, "conditions.txt") {
		got := outcome(row[0], row[1])
		if words, fails := strings.CutPrefix(
			row[2],
			"error: ",
		); got != row[2] &&
			(!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, words)) {
			t.Errorf("%s on %s: got %s, want %s", row[0], row[1], got, row[2])
		}
	}
}

func TestURIs(t *testing.T) {
	for _, row := range cases(t, "uris.txt") {
		got, err := normalizeURI(row[0])
		if err != nil {
			got = "error"
		}
		if got != row[1] {
			t.Errorf("%s: got %s, want %s", row[0], got, row[1])
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	var keys strings.Builder
	for i := range 50 {
		fmt.Fprintf(&keys, `"k%d":1,`, i)
	}
	args := fmt.Sprintf(
		`{%s"K7":1,"s":"%s","l":[%s0],"long":[%s0]}`,
		keys.String(),
		strings.Repeat("a", 8<<20),
		strings.Repeat("0,", 3000),
		strings.Repeat("0,", maxMembers),
	)
	for source, want := range map[string]string{
		`args.l.all(a, args.l.all(b, a == b))`:     "cost limit",
		`args.l.all(a, size(args.s) > 0)`:          "cost limit",
		`args.l.map(a, args.s + args.s) == []`:     "cost limit",
		`args.l.all(a, !args.s.contains("b"))`:     "cost limit",
		`args.s.matches("(a|b)+c")`:                "at most",
		`size(args.long) > 0`:                      "more than",
		`args.k7 == 1`:                             "only by case",
		`args.k8 == 1 && !args.s.contains("drop")`: "true",
		`size(args.l.map(a, a + 1)) == 3001`:       "true",
	} {
		if got := outcome(source, args); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestTheScannerAgreesWithAJSONParser(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune(`\"{}[],: a`))))
	rapid.Check(t, func(t *rapid.T) {
		wanted := text.Draw(t, "wanted")
		noise := rapid.SliceOf(rapid.MapOf(text, text)).Draw(t, "noise")
		args, err := json.MarshalIndent(
			map[string]any{"a": noise, "b": []any{noise, nil, wanted}},
			"",
			rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"),
		)
		if err != nil {
			t.Fatal(err)
		}
		if got := outcome(
			fmt.Sprintf("size(args) == 2 && size(args.a) == %d && args.b[2] == %+q", len(noise), wanted),
			string(args),
		); noise != nil &&
			got != "true" {
			t.Fatalf("got %s from %s", got, args)
		}
	})
}
