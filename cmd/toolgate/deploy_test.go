package main

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"toolgate/proxy/upstream/upstreamtest"
)

func TestSIGTERMFinishesCallsAndTellsHeldOnesToRetry(t *testing.T) {
	data := t.TempDir()
	s := newShop(start(t, "--data", data, "--drain-delay", "3s"), upstreamtest.Modern, 1)
	arrived := make(chan struct{})
	finish := make(chan struct{})
	s.server.On("tools/call", func(x *upstreamtest.Exchange) {
		close(arrived)
		select {
		case <-finish:
		case <-x.Gone:
		}
		x.Result(`{"content":[{"type":"text","text":"finished"}]}`)
	})
	running := make(chan string)
	held := make(chan string)
	go func() { running <- s.call("free", "running") }()
	go func() { held <- s.call("held", "held") }()
	<-arrived
	approval := s.pendingApproval()

	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "it to stop being ready", func() bool { return statusOf(s.url+"/readyz") == http.StatusServiceUnavailable })
	contains(t, <-held, "Approval pending:", "send the same call again")
	eventually(t, "it to stop listening", func() bool { return statusOf(s.url+"/healthz") == 0 })
	close(finish)
	contains(t, <-running, "finished")
	must(t, s.cmd.Wait())

	s = s.at(start(t, "--data", data))
	s.server.On("tools/call", nil)
	contains(t, string(s.api(http.StatusOK, "GET /audit?tool=free", "")), `"outcome":"ok"`)
	s.api(http.StatusOK, "POST /approvals/"+approval+"/approve", "")
	contains(t, s.call("held", "held"), "ran held")
}

type flyConfig struct {
	App         string
	KillSignal  string `toml:"kill_signal"`
	KillTimeout int    `toml:"kill_timeout"`
	Env         map[string]string
	Mounts      struct{ Destination string }
	Service     struct {
		Port   int `toml:"internal_port"`
		Checks []struct{ Path string }
	} `toml:"http_service"`
}

func TestItRunsWithTheImagesAndFlysSettings(t *testing.T) {
	var fly flyConfig
	text, err := os.ReadFile("../../fly.toml")
	must(t, err)
	must(t, toml.Unmarshal(text, &fly))
	dockerfile, err := os.ReadFile("../../Dockerfile")
	must(t, err)
	module, err := os.ReadFile("../../go.mod")
	must(t, err)
	contains(t, string(dockerfile), "golang:"+string(regexp.MustCompile(`\ngo (\S+)`).FindSubmatch(module)[1])+"-", "\nUSER 1000",
		"TOOLGATE_DATA="+fly.Mounts.Destination, "TOOLGATE_ADDR=:"+strconv.Itoa(fly.Service.Port))
	delay, err := time.ParseDuration(fly.Env["TOOLGATE_DRAIN_DELAY"])
	must(t, err)
	grace, err := time.ParseDuration(fly.Env["TOOLGATE_SHUTDOWN_GRACE"])
	must(t, err)
	if fly.KillSignal != "SIGTERM" || time.Duration(fly.KillTimeout)*time.Second <= delay+grace {
		t.Error("Fly would kill it before it has finished")
	}

	address := closedPort(t)
	onFly := func(args ...string) *exec.Cmd {
		cmd := command(t, append(args, "--addr", address, "--data", t.TempDir())...)
		cmd.Env = append(cmd.Env, "FLY_APP_NAME="+fly.App)
		for name, value := range fly.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return cmd
	}
	refusal, _ := onFly("--database-url", "postgres://"+closedPort(t)+"/toolgate").CombinedOutput()
	contains(t, string(refusal), "needs --secret-key")
	running := launch(t, onFly())
	running.url = "http://" + address
	if status := statusOf(running.url + fly.Service.Checks[0].Path); status != http.StatusOK {
		t.Errorf("the health check gave %d", status)
	}
	owner := running.signUp("owner@example.com")
	contains(t, string(owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)), "https://"+fly.App+".fly.dev/mcp/")
	contains(
		t,
		callText(t.Context(), connect(t, owner.url+"/mcp/"+owner.slug+"/sample-shop", owner.newAgent("Laptop").Token), "list_orders", "{}"),
		`"orders"`,
	)
	running.stop()
}
