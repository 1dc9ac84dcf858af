package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"toolgate/models"
	"toolgate/models/storetest"
)

var (
	releaseBinary = flag.String("release-binary", "", "the binary that writes the fixtures, in place of one built from this tree")
	releaseFolder = flag.String("release-folder", "", "the folder in which to keep the fixtures")
)

const (
	fixtureEmail = "owner@example.com"
	firstPolicy  = "default: deny\n"
	secondPolicy = "default: allow\ntools:\n  add_note: {rate_limit: {max: 3, window: hour}}\n  delete_note: {action: require_approval}\n"
	heldCall     = `{"title":"Old plans"}`
)

// fixture is what people and clients hold beside the database. Its secrets guard nothing but the fixture.
type fixture struct {
	Written                       time.Time
	SecretKey                     []byte
	APIKey, TOTPSecret, PublicKey string
	Relay, Hub                    savedSession
	// Replies has the answers to fixtureRoutes. Export lacks only the last call.
	Replies map[string]json.RawMessage
	Export  string
}

// fixtureRoutes must answer after an upgrade with all that they held before it.
var fixtureRoutes = []string{
	"GET /servers/notes/policy/versions/2", "GET /servers/notes/policy/versions/3", "GET /servers/notes/policy/versions",
	"GET /approvals", "GET /admin-log", "GET /audit/1", "GET /audit/2", "GET /audit/3", "GET /audit/4",
}

// Without its flags, this test shows that the next release's fixtures can be written and will pass.
func TestWriteUpgradeFixtures(t *testing.T) {
	folder := *releaseFolder
	if folder == "" {
		folder = t.TempDir()
	}
	storetest.Each(t, func(t *testing.T, config models.Config) {
		if t.Run("write", func(t *testing.T) { writeFixture(t, config, folder) }) {
			checkUpgrade(t, emptyLike(t, config), folder)
		}
	})
}

func emptyLike(t *testing.T, config models.Config) models.Config {
	if config.DatabaseURL != "" {
		return storetest.Postgres(t)
	}
	return storetest.SQLite(t)
}

func fixtureFiles(config models.Config, folder string) (database, facts string) {
	if config.DatabaseURL != "" {
		return filepath.Join(folder, "postgres.sql.gz"), filepath.Join(folder, "postgres.json")
	}
	return filepath.Join(folder, "sqlite.db.gz"), filepath.Join(folder, "sqlite.json")
}

func fixtureArgs(config models.Config) []string {
	return []string{"--addr", "127.0.0.1:0", "--approval-hold", "0s", "--data", filepath.Dir(config.SQLitePath),
		"--database-url", config.DatabaseURL, "--secret-key", base64.StdEncoding.EncodeToString(config.SecretKey)}
}

func writeFixture(t *testing.T, config models.Config, folder string) {
	startFixtureServer(t, "the-old-session")
	serve := command(t, fixtureArgs(config)...)
	if *releaseBinary != "" {
		serve.Path = *releaseBinary
	}
	owner := launch(t, serve).signUp(fixtureEmail)
	saved := fixture{SecretKey: config.SecretKey, APIKey: owner.key, TOTPSecret: enableTOTP(owner), Replies: map[string]json.RawMessage{}}

	owner.api(http.StatusCreated, "POST /servers",
		fmt.Sprintf(`{"name":"notes","url":"http://%s/mcp","headers":{"X-Api-Key":%q}}`, notesAddress, notesCredential))
	owner.api(http.StatusOK, "PUT /servers/notes/policy?note=Lock+down", firstPolicy)
	owner.api(http.StatusOK, "PUT /servers/notes/policy?note=Open+up", secondPolicy)
	token := owner.newAgent("Laptop").Token
	saved.Relay = savedSession{Path: "/mcp/" + owner.slug + "/notes", Token: token}
	saved.Relay.open(owner.instance)
	saved.Hub = savedSession{Path: "/mcp/" + owner.slug, Token: token}
	saved.Hub.open(owner.instance)
	contains(t, saved.Relay.call(owner.instance, "list_notes", `{}`), "ran list_notes")
	contains(t, saved.Hub.call(owner.instance, "notes__read_note", `{"title":"Café"}`), "ran read_note")
	contains(t, saved.Relay.call(owner.instance, "add_note", `{"title":"First"}`), "ran add_note")
	contains(t, saved.Relay.call(owner.instance, "delete_note", heldCall), "Approval pending:")

	saved.Export = string(owner.api(http.StatusOK, "GET /audit/export?format=jsonl", ""))
	saved.PublicKey = ask[chainReport](owner, http.StatusOK, "GET /audit/verify", "").PublicKey
	for _, route := range fixtureRoutes {
		saved.Replies[route] = owner.api(http.StatusOK, route, "")
	}
	writeGzip(t, filepath.Join(folder, "openapi.json.gz"), owner.api(http.StatusOK, "GET /openapi.json", ""))

	if config.DatabaseURL == "" {
		// A crash would have to come within milliseconds to leave a call in the journal. This keeps it there.
		storetest.Exec(t, config, "CREATE TRIGGER hold_journal BEFORE INSERT ON records BEGIN SELECT RAISE(ROLLBACK, 'held'); END")
	}
	contains(t, saved.Relay.call(owner.instance, "add_note", `{"title":"Just before the crash"}`), "ran add_note")
	owner.kill()
	saved.Written = time.Now().UTC()

	database, facts := fixtureFiles(config, folder)
	writeGzip(t, database, dumpDatabase(t, config))
	encoded, err := json.MarshalIndent(saved, "", " ")
	must(t, err)
	must(t, os.WriteFile(facts, append(encoded, '\n'), 0o600))
}

// enableTOTP sets up an authenticator for the owner and returns its secret.
func enableTOTP(owner team) string {
	t := owner.t
	forms := newFormClient(owner.instance)
	csrf := hiddenField(t, forms.submit("/login", url.Values{"email": {fixtureEmail}, "password": {testPassword}}), "csrf")
	page := forms.submit("/account/totp/begin", url.Values{"csrf": {csrf}, "confirm": {testPassword}})
	secret := firstGroup(t, `id="totp-secret"[^>]*>([A-Z2-7]+)<`, page)
	code, err := totp.GenerateCode(secret, time.Now())
	must(t, err)
	forms.submit("/account/totp", url.Values{"csrf": {csrf}, "code": {code}})
	return secret
}

// dumpNoise matches comments, psql's commands and session settings, which differ between versions of PostgreSQL.
var dumpNoise = regexp.MustCompile(`(?m)^(--|\\|SET |SELECT pg_catalog\.set_config|CREATE SCHEMA ).*\n`)

func dumpDatabase(t *testing.T, config models.Config) []byte {
	if config.DatabaseURL == "" {
		// Closing the last connection also folds the write-ahead log into the file.
		storetest.Exec(t, config, "DROP TRIGGER hold_journal")
		return readFile(t, config.SQLitePath)
	}
	if _, err := exec.LookPath("pg_dump"); err != nil {
		storetest.Missing(t, "pg_dump is not installed")
	}
	address, err := url.Parse(config.DatabaseURL)
	must(t, err)
	schema := address.Query().Get("search_path")
	dump := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema, os.Getenv(storetest.PostgresVariable))
	dump.Stderr = t.Output()
	statements, err := dump.Output()
	must(t, err)
	return []byte(strings.ReplaceAll(dumpNoise.ReplaceAllString(string(statements), ""), schema+".", ""))
}

func writeGzip(t *testing.T, path string, content []byte) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(content)
	must(t, err)
	must(t, writer.Close())
	must(t, os.WriteFile(path, packed.Bytes(), 0o600))
}

func readGzip(t *testing.T, path string) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(readFile(t, path)))
	must(t, err)
	content, err := io.ReadAll(reader)
	must(t, err)
	return content
}
