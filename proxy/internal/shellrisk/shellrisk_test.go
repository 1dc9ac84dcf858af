package shellrisk

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"toolgate/proxy/risk"
)

type example struct{ want, text string }

func examples(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if want, text, found := strings.Cut(strings.TrimSpace(line), " "); found && want != "#" {
			all = append(all, example{want, strings.ReplaceAll(text, "⏎", "\n")})
		}
	}
	return all
}

func isRead(text string) bool {
	got, err := Classify(text)
	return err == nil && got.Category == risk.Read
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		found, _ := Classify(e.text)
		got := string(found.Category)
		if found.Category == risk.Read && slices.Contains(found.Signals, risk.SignalReturnsSecrets) {
			got = "secrets"
		}
		if got != e.want {
			t.Errorf("%s\ngot %s (%s), want %s", e.text, got, found.Evidence, e.want)
		}
	}
}

func TestEverySpecialCaseIsOfAProgramInTheTable(t *testing.T) {
	for name := range specialCases {
		if programs()[name] == nil {
			t.Errorf("%s is not in the table", name)
		}
	}
}

func TestEvidenceNamesTheCommand(t *testing.T) {
	for text, want := range map[string]string{
		"git status && rm -rf build": "command 2 is rm",
		"git push --force":           "command 1 is git push with --force",
		"ls | launch secret":         "command 2 runs a program that is not known to be harmless: launch",
		"ls | wc":                    "all 2 commands only read",
	} {
		if got, _ := Classify(text); got.Evidence != want {
			t.Errorf("%s gives %q", text, got.Evidence)
		}
	}
}

func TestCommandsAreTakenApart(t *testing.T) {
	commands, err := Parse(`sudo /usr/bin/git -C "my repo" push -uf origin 'HEAD:main' > log`)
	if err != nil || len(commands) != 3 {
		t.Fatalf("got %+v, %v", commands, err)
	}
	push := commands[1]
	if push.Program != "git" || push.Subcommand != "push" || !push.Literal || !slices.Equal(push.Flags, []string{"-C", "-u", "-f"}) ||
		!slices.Equal(push.Operands, []string{"origin", "HEAD:main"}) || commands[2].Program != Redirection {
		t.Errorf("got %+v", commands)
	}
}

func hostileLines() map[string]string {
	return map[string]string{
		"substitutions": strings.Repeat("echo $(", maxCommands-1) + "ls" + strings.Repeat(")", maxCommands-1),
		"pipes":         strings.Repeat("ls|", MaxBytes/3-1) + "ls",
		"conditions":    strings.Repeat("if ", MaxBytes/3),
		"wrappers":      strings.Repeat("env ", MaxBytes/4),
		"evals":         strings.Repeat("eval ", MaxBytes/5),
		"flags":         "ls -" + strings.Repeat("l", MaxBytes-4),
		"patterns":      "cat " + strings.Repeat("a*/ ", MaxBytes/4-1),
		"sed":           "sed " + strings.Repeat("s/a/b/\\;", MaxBytes/8-1),
	}
}

func TestLinesPastALimitAreRefused(t *testing.T) {
	for _, text := range []string{"ls " + strings.Repeat("a", MaxBytes), strings.Repeat("(", maxBrackets+1),
		strings.Repeat("ls;", maxCommands+1)} {
		if got, err := Classify(text); !errors.Is(err, errTooLarge) || got.Category != risk.Execute {
			t.Errorf("%.20s gives %s, %v", text, got.Category, err)
		}
	}
	if isRead(hostileLines()["wrappers"]) || isRead("ls\x00; ls") || isRead("ls\rmake") {
		t.Error("a line that cannot be checked is a read")
	}
}

func BenchmarkClassify(b *testing.B) {
	lines := hostileLines()
	lines["everyday"] = "grep -rn foo src | head -20 && git status"
	for name, text := range lines {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Classify(text)
			}
		})
	}
}

// FuzzClassify checks that a command that deletes is not hidden by what follows it.
func FuzzClassify(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if isRead("rm x\n" + text) {
			t.Fatalf("%q hides what comes before it", text)
		}
		if _, err := Parse(text); err == nil && !strings.Contains(text, `\`) && isRead(text+"\nrm x") {
			t.Fatalf("%q hides what follows it", text)
		}
	})
}
