package main

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestBadSettingsStopItWithTheirName(t *testing.T) {
	busy := strings.TrimPrefix(start(t).url, "http://")
	for flag, value := range map[string]string{"--addr": busy, "--public-url": "gate.example.com/app", "--secret-key": "c2hvcnQ=",
		"--database-url": "mysql://localhost/db", "--allow-networks": "10.0.0.0/40", "--max-tools": "0"} {
		cmd := command(t, "--data", t.TempDir(), "--addr", "127.0.0.1:0", flag, value)
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		if cmd.Run() == nil || !strings.Contains(stderr.String(), flag) {
			t.Errorf("%s %s gave: %s", flag, value, stderr.String())
		}
	}
}

func TestWithoutFlagsItMakesItsOwnDataFolder(t *testing.T) {
	home := t.TempDir()
	cmd := command(t)
	cmd.Env = append(cmd.Env, "TOOLGATE_ADDR=127.0.0.1:0", "HOME="+home, "XDG_CONFIG_HOME="+home, "AppData="+home)
	running := launch(t, cmd)
	folder, _, _ := strings.Cut(strings.TrimPrefix(running.banner, "Toolgate keeps its data in "), "\n")
	contains(t, folder, home)
	for _, name := range []string{"secret.key", "toolgate.db"} {
		_, err := os.Stat(filepath.Join(folder, name))
		must(t, err)
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		response, err := http.Get(running.url + path)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s gave %d", path, response.StatusCode)
		}
	}
}

func TestLimitsApprovalsAndCredentialsSurviveACrash(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		notes := newNotesServer(t)
		data := t.TempDir()
		args := []string{"--data", data, "--database-url=" + config.DatabaseURL, "--approval-hold", "0s"}
		owner := start(t, args...).signUp("owner@example.com")
		owner.api(http.StatusCreated, "POST /servers", notes.spec())
		owner.api(http.StatusOK, "PUT /servers/notes/policy",
			"default: require_approval\ntools:\n  list_notes: {action: allow, rate_limit: {max: 1, window: day, per: agent}}")
		agent := owner.newAgent("Laptop")
		session := connect(t, owner.url+"/mcp/"+owner.slug+"/notes", agent.Token)
		contains(t, callText(t.Context(), session, "list_notes", "{}"), "ran list_notes")
		contains(t, callText(t.Context(), session, "delete_note", "{}"), "Approval pending:")
		owner.kill()

		files, err := filepath.Glob(filepath.Join(data, "*"))
		must(t, err)
		for _, file := range files {
			stored, err := os.ReadFile(file)
			must(t, err)
			for _, secret := range []string{notesKey, agent.Token, owner.key, testPassword} {
				if bytes.Contains(stored, []byte(secret)) {
					t.Errorf("%s holds %q in clear", file, secret)
				}
			}
		}
		wrongKey := base64.StdEncoding.EncodeToString(make([]byte, models.SecretKeyBytes))
		output, _ := command(t, append(args, "--secret-key", wrongKey)...).CombinedOutput()
		contains(t, string(output), "the secret key is not the one")

		owner.instance = start(t, args...)
		session = connect(t, owner.url+"/mcp/"+owner.slug+"/notes", agent.Token)
		contains(t, callText(t.Context(), session, "list_notes", "{}"), "Policy violation:")
		pending := ask[struct{ Approvals []struct{ ID string } }](owner, http.StatusOK, "GET /approvals?status=pending", "")
		owner.api(http.StatusOK, "POST /approvals/"+pending.Approvals[0].ID+"/approve", "")
		contains(t, callText(t.Context(), session, "delete_note", "{}"), "ran delete_note")
	})
}

func TestAPublicURLClosesLoopbackUnlessListed(t *testing.T) {
	notes := newNotesServer(t)
	for networks, want := range map[string]int{"": http.StatusUnprocessableEntity, "127.0.0.0/8": http.StatusCreated} {
		address := closedPort(t)
		running := start(t, "--addr", address, "--public-url", "https://gate.example.com", "--allow-networks="+networks)
		running.url = "http://" + address
		reply := running.signUp("owner@example.com").api(want, "POST /servers", notes.spec())
		if networks == "" {
			contains(t, string(reply), "loopback address")
		}
	}
}

func TestClassifyReadsInputAndServers(t *testing.T) {
	cmd := command(t, "classify", "--json", "-")
	cmd.Stdin = strings.NewReader(`{"tools":[{"name":"list_pools"},{"name":"delete_pool","description":"Delete a worker pool."}]}`)
	output, err := cmd.Output()
	must(t, err)
	first, second, _ := strings.Cut(string(output), "\n")
	contains(t, first, `{"name":"list_pools","category":"read","risk":"low","signals":[]`)
	contains(t, second, `{"name":"delete_pool","category":"destructive","risk":"critical"`)

	url := newNotesServer(t).url + "/mcp"
	output, _ = command(t, "classify", url).CombinedOutput()
	contains(t, string(output), "needs credentials")
	output, err = command(t, "classify", url, "-H", "Authorization: Bearer "+notesKey).Output()
	must(t, err)
	contains(t, strings.Join(strings.Fields(string(output)), " "), "run_script execute high", "delete_note destructive critical")
}
