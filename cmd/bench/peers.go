package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// slowAnswer is how long the tool "slow" takes.
const slowAnswer = 2 * time.Second

// upstreamCmd is an MCP server whose tools echo their parameters.
type upstreamCmd struct {
	Addr string `arg:""`
}

func (c upstreamCmd) Run(r *harness) error { return r.serve(c.Addr, http.HandlerFunc(serveMCP)) }

func serveMCP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush() // the client notices a failure
		<-r.Context().Done()
		return
	}
	var request struct {
		ID, Params json.RawMessage
		Method     string
	}
	var params struct{ Name string }
	if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &request) != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if request.Method == "tools/list" && r.URL.Path == listPath {
		serveList(w, r, request.ID)
		return
	}
	if request.Method == "tools/call" && r.URL.Query().Has("answer") {
		serveLargeAnswer(w, r, request.ID)
		return
	}
	outcome := `"error":{"code":-32601,"message":"No such method."}`
	switch request.Method {
	case "initialize":
		outcome = `"result":{"protocolVersion":"` + revision + `","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
	case "tools/list":
		var tools []string
		for _, name := range []string{"echo", "streamed", "slow", "denied", "held"} {
			tools = append(tools, `{"name":"`+name+`","inputSchema":{"type":"object"}}`)
		}
		tools = append(tools, sqlTool)
		outcome = `"result":{"tools":[` + strings.Join(tools, ",") + `]}`
	case "tools/call":
		if json.Unmarshal(request.Params, &params) == nil && params.Name == "slow" {
			time.Sleep(slowAnswer)
		}
		text, _ := json.Marshal(string(request.Params)) // a string always can be
		outcome = `"result":{"content":[{"type":"text","text":` + string(text) + `}]}`
	}
	reply := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, outcome)
	if params.Name == "streamed" {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "data: %s\n\n", reply) // the client notices a failure
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", fmt.Sprint(len(reply)))
	_, _ = w.Write(reply) // the client notices a failure
}

// bareCmd is the standard library's reverse proxy, tuned as far as its options go.
type bareCmd struct {
	Addr     string `arg:""`
	Upstream string `arg:""`
}

type buffers struct{ sync.Pool }

func (b *buffers) Get() []byte       { return b.Pool.Get().(*[32 << 10]byte)[:] }
func (b *buffers) Put(buffer []byte) { b.Pool.Put((*[32 << 10]byte)(buffer)) }

func (c bareCmd) Run(r *harness) error {
	proxy := &httputil.ReverseProxy{
		Rewrite:    func(request *httputil.ProxyRequest) { request.SetURL(&url.URL{Scheme: "http", Host: c.Upstream}) },
		Transport:  &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		BufferPool: &buffers{sync.Pool{New: func() any { return new([32 << 10]byte) }}},
	}
	return r.serve(c.Addr, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// Without it, a quick reply closes the request's body while that is still being read.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, request)
	}))
}

func (h *harness) serve(addr string, handler http.Handler) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	go func() { _ = (&http.Server{Handler: handler}).Serve(listener) }() // it ends with the process
	<-h.ctx.Done()
	return nil
}

// startNginx returns nil where nginx is not installed.
func (h *harness) startNginx(upstream string) (*process, error) {
	program, notInstalled := exec.LookPath("nginx")
	if notInstalled != nil {
		return nil, nil //nolint:nilerr // it is optional
	}
	folder, err := h.newFolder()
	if err != nil {
		return nil, err
	}
	addr := freeAddress()
	file := filepath.Join(folder, "nginx.conf")
	config := fmt.Sprintf(`daemon off; worker_processes auto; pid nginx.pid; error_log stderr; events {}
		http {
			access_log off; keepalive_requests 100000000;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			upstream echo { server %s; keepalive 128; keepalive_requests 100000000; }
			server { listen %s; location / { proxy_pass http://echo; proxy_http_version 1.1; proxy_set_header Connection ""; } }
		}`, upstream, addr)
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		return nil, err
	}
	return h.start(addr, program, "-p", folder, "-c", file, "-e", "stderr")
}
