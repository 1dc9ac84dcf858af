package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"toolgate/proxy/policy"
)

// policyRemote is one policy behind a Toolgate's JSON API.
type policyRemote struct {
	address, key string
	target       policyTarget
	client       *http.Client
}

type remoteVersion struct {
	PolicyID string `json:"policy_id"`
	Version  int64  `json:"version"`
	Author   string `json:"author"`
	Note     string `json:"note"`
	Text     string `json:"text"`
}

// apiFailure is the API's own account of a refusal.
type apiFailure struct {
	Status   int              `json:"-"`
	Message  string           `json:"message"`
	Problems []policy.Problem `json:"problems"`
}

func (f *apiFailure) Error() string { return f.Message }

func newPolicyRemote(base, key string, target policyTarget) (*policyRemote, error) {
	parsed, err := url.Parse(strings.TrimSpace(base))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("--url must be Toolgate's address, such as https://toolgate.example.com, not %q", base)
	}
	key = strings.TrimSpace(key)
	if key == "" {
		return nil, errors.New("give an API key in TOOLGATE_API_KEY or --api-key")
	}
	path := "/baseline"
	if !target.Baseline {
		path = "/servers/" + url.PathEscape(target.Server) + "/policies/" + url.PathEscape(target.Name)
	}
	// A redirect would turn a PUT into a GET, which would look like success.
	client := &http.Client{
		Timeout:       time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	root := strings.TrimSuffix(strings.TrimRight(parsed.String(), "/"), "/api/v1")
	return &policyRemote{address: root + "/api/v1" + path, key: key, target: target, client: client}, nil
}

func callAPI[Reply any](r *policyRemote, method, suffix string, body []byte) (reply Reply, err error) {
	request, err := http.NewRequest(method, r.address+suffix, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Authorization", "Bearer "+r.key)
	response, err := r.client.Do(request)
	if err != nil {
		return reply, fmt.Errorf("Toolgate cannot be reached: %w", err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, 64<<20))
	if response.StatusCode == http.StatusOK && decoder.Decode(&reply) == nil {
		return reply, nil
	}
	var refused struct {
		Error *apiFailure `json:"error"`
	}
	if decoder.Decode(&refused) != nil || refused.Error == nil {
		return reply, fmt.Errorf("%s answered %s, and not as Toolgate's API does; check --url", request.URL.Host, response.Status)
	}
	refused.Error.Status = response.StatusCode
	return reply, refused.Error
}

// versions lists the newest versions without their text. A baseline may have none.
func (r *policyRemote) versions() ([]remoteVersion, error) {
	reply, err := callAPI[struct {
		Versions []remoteVersion `json:"versions"`
	}](r, http.MethodGet, "/versions", nil)
	if failure, ok := errors.AsType[*apiFailure](err); ok && failure.Status == http.StatusNotFound && !r.target.Baseline {
		failure.Message = fmt.Sprintf(
			"the key's team has no policy %q on a server %q; check --server and --name",
			r.target.Name,
			r.target.Server,
		)
	}
	return reply.Versions, err
}

func (r *policyRemote) version(number int64) (remoteVersion, error) {
	return callAPI[remoteVersion](r, http.MethodGet, fmt.Sprint("/versions/", number), nil)
}
