package main

import (
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func serveWith(t *testing.T, variables ...string) *exec.Cmd {
	cmd := command(t)
	cmd.Env = append(append(cmd.Env, "TOOLGATE_ADDR=127.0.0.1:0", "TOOLGATE_DATA="+t.TempDir()), variables...)
	return cmd
}

// refusalOf returns what a process said as it refused to start.
func refusalOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	refused := spawn(t, cmd)
	giveUp := time.AfterFunc(waitTimeout, func() { _ = cmd.Process.Kill() })
	if err := cmd.Wait(); !giveUp.Stop() || err == nil {
		t.Fatal("it did not refuse to start")
	}
	return refused.log.String()
}

func TestBadVariablesStopItWithTheirName(t *testing.T) {
	for variable, want := range map[string]string{
		"TOOLGATE_DATABSE_URL=postgres://localhost/db":       "did you mean TOOLGATE_DATABASE_URL?",
		"TOOLGATE_NO_SIGNUP=true":                            "did you mean TOOLGATE_SIGNUP=false?",
		"TOOLGATE_APPROVAL_HOLD=-5s":                         "--approval-hold",
		"TOOLGATE_MAX_REQUEST_BYTES=lots":                    "--max-request-bytes: must be a size",
		"TOOLGATE_MAX_POLICY_BYTES=0MiB":                     "--max-policy-bytes must be greater than zero",
		"TOOLGATE_REFRESH_EVERY=-1h":                         "--refresh-every",
		"TOOLGATE_CLIENT_IP_HEADER=X-Real-IP:":               "--client-ip-header",
		"TOOLGATE_PUBLIC_URL=https://:8080":                  "--public-url",
		"TOOLGATE_PUBLIC_URL=https://gate.example.com:99999": "--public-url",
	} {
		t.Run(variable, func(t *testing.T) { contains(t, refusalOf(t, serveWith(t, variable)), want) })
	}
	launch(
		t,
		serveWith(
			t,
			"TOOLGATE_PORT=tcp://toolgate:80",
			"TOOLGATE_SERVICE_HOST=toolgate",
			"TOOLGATE_API_KEY=key",
			"TOOLGATE_URL=http://localhost",
		),
	).stop()
}

func TestASizeMayHaveAUnit(t *testing.T) {
	for _, size := range []string{"2048", "2KiB", "2 KiB"} {
		m := start(t, "--max-policy-bytes", size).signUp("owner@example.com")
		contains(t, string(m.api(http.StatusUnprocessableEntity, "PUT /baseline", strings.Repeat("#", 3000))), "limit of 2048 bytes")
	}
}

func TestADatabaseThatNeverAnswersStopsIt(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, silent.Close()) })
	contains(
		t,
		refusalOf(t, serveWith(t, "TOOLGATE_DATABASE_URL=postgres://"+silent.Addr().String()+"/db?sslmode=disable")),
		"--database-url",
		"timeout",
	)
}

func TestHelpIsACommandToo(t *testing.T) {
	for wanted, args := range map[string][]string{
		"Usage: toolgate <command>": {"help"}, "Usage: toolgate policy check": {"help", "policy", "check"},
	} {
		printed, err := command(t, args...).Output()
		must(t, err)
		contains(t, string(printed), wanted)
	}
}
