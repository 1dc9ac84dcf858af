package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"toolgate/models/storetest"
)

// checkout is a folder with notes.yaml in it.
type checkout struct {
	policyTeam
	folder string
}

func (c checkout) sync(succeeds bool, arguments string, says ...string) {
	c.t.Helper()
	cmd := command(c.t, append([]string{"policy"}, strings.Fields(arguments)...)...)
	cmd.Dir = c.folder
	cmd.Env = append(cmd.Env, "TOOLGATE_URL="+c.url, "TOOLGATE_API_KEY="+c.key)
	output, err := cmd.CombinedOutput()
	if (err == nil) != succeeds {
		c.t.Fatalf("policy %s: %v\n%s", arguments, err, output)
	}
	contains(c.t, string(output), says...)
}

func (c checkout) write(text string) {
	must(c.t, os.WriteFile(filepath.Join(c.folder, "notes.yaml"), []byte(text), 0o600))
}

func (c checkout) read() string {
	text, err := os.ReadFile(filepath.Join(c.folder, "notes.yaml"))
	must(c.t, err)
	return string(text)
}

func TestPushAndPullNeverLoseAChange(t *testing.T) {
	c := checkout{newPolicyTeam(t), t.TempDir()}
	c.call("list_notes", `{}`)
	c.sync(false, "pull notes.yaml", "--server")
	c.sync(false, "pull notes.yaml --server missing", `on a server "missing"`)
	c.sync(false, "pull notes.yaml --server notes --name typo", `no policy "typo"`)
	c.sync(true, "pull notes.yaml --server notes", "version 1 of notes/default")
	c.write("description: one\ndefault: deny\ntols: {}\n")
	c.sync(false, "push notes.yaml", "notes.yaml:3:1: ")
	c.write("description: one\ndefault: deny\ntools: {}\n")
	c.sync(true, "push notes.yaml --dry-run", "1 call that ran would now be denied", `"list_notes": allow -> deny`, "Nothing was published")
	c.sync(true, "push notes.yaml", "published as version 2")
	c.sync(true, "push notes.yaml", "the same as version 2")

	c.api(200, "PUT "+notesPolicy, "description: one\ndefault: deny\ntools: {list_notes: {}}\n")
	c.write("description: two\ndefault: deny\ntools: {}\n")
	c.sync(false, "push notes.yaml", "owner@example.com published version 3", "nothing was pushed")
	c.sync(true, "pull notes.yaml", "your own changes kept")
	c.sync(true, "pull notes.yaml", "your own changes kept")
	contains(t, c.read(), "description: two", "list_notes")
	c.sync(true, "push notes.yaml", "version 4")

	c.api(200, "PUT "+notesPolicy, strings.Replace(c.read(), "two", "theirs", 1))
	c.write(strings.Replace(c.read(), "two", "mine", 1))
	c.sync(false, "pull notes.yaml", "notes.yaml:1: you and version 5")
	contains(t, c.read(), "description: mine\n=======\ndescription: theirs")
	c.sync(false, "push notes.yaml", "notes.yaml:1:1: two people changed these lines")

	other := checkout{c.policyTeam, t.TempDir()}
	other.write("default: allow\n")
	other.sync(false, "pull notes.yaml --server notes", "never pulled")
	other.sync(false, "push notes.yaml --server notes", "has not seen")
	other.sync(true, "push notes.yaml --server notes --force", "version 6")
	other.sync(true, "push notes.yaml --baseline", "version 1 of the baseline")
	other.key = "tgk_wrong"
	other.sync(false, "push notes.yaml", "key")
}

func TestAJobWithoutTheLockPushesByGitHistory(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		storetest.Missing(t, "no git on the PATH")
	}
	c := checkout{newPolicyTeam(t), t.TempDir()}
	commit := func(text string) {
		c.write(text)
		must(t, os.RemoveAll(filepath.Join(c.folder, "notes.yaml.lock")))
		for _, arguments := range []string{"init", "add notes.yaml", "-c user.name=Owner -c user.email=owner@example.com -c " +
			"commit.gpgsign=false commit -m change"} {
			cmd := exec.Command("git", strings.Fields(arguments)...)
			cmd.Dir = c.folder
			must(t, cmd.Run())
		}
	}
	commit("default: deny\n")
	c.sync(true, "push notes.yaml --server notes", "version 2")
	commit("default: allow\n")
	c.sync(true, "push notes.yaml --server notes", "version 3")
	c.api(200, "POST "+notesPolicy+"/versions/2/rollback", "")
	commit("default: require_approval\n")
	c.sync(false, "push notes.yaml --server notes", "published version 4")
}
