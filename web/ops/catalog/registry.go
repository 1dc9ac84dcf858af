package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	catalogstore "toolgate/models/catalog"
	"toolgate/proxy/upstream"
)

// OfficialRegistry is where the MCP project keeps its registry.
const OfficialRegistry = "https://registry.modelcontextprotocol.io"

const (
	registryTimeout  = time.Minute
	registryAttempts = 4
	maxPageBytes     = 32 << 20
	// longestWait is the longest Retry-After that is sat out. A longer one is left to a later sync.
	longestWait = time.Minute
	// maxRetryAfter bounds a Retry-After, so that a mistaken one heals.
	maxRetryAfter = 30 * 24 * time.Hour
)

// RegistryURL checks a registry's address and returns it without the API's own path.
func RegistryURL(text string) (string, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" || address.User != nil ||
		address.RawQuery != "" {
		return "", errors.New("the registry must be an http(s) URL without a password or a query, such as " + OfficialRegistry)
	}
	base := address.Scheme + "://" + address.Host + address.EscapedPath()
	for _, suffix := range []string{"/", "/servers", "/v0.1", "/v0"} {
		base = strings.TrimSuffix(base, suffix)
	}
	return base, nil
}

// registryPage keeps its entries raw, so that an odd one does not spoil the rest.
type registryPage struct {
	Servers  []json.RawMessage `json:"servers"`
	Metadata struct {
		NextCursor string `json:"nextCursor"`
	} `json:"metadata"`
}

// statusError is a registry's answer other than 200.
type statusError struct {
	status     int
	retryAfter time.Duration
}

func (r *statusError) Error() string {
	if r.retryAfter > 0 {
		return fmt.Sprintf("it answered HTTP %d and asks for a wait of %s", r.status, r.retryAfter.Round(time.Second))
	}
	return fmt.Sprintf("it answered HTTP %d", r.status)
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.status
	}
	return 0
}

var errNotRegistry = errors.New(`its answer is not a registry's JSON with a list of "servers"`)

// listPage gets the page that a pass has come to. A full pass needs only each
// server's latest version. One for changes needs them all, because a version
// that is deleted may stop being the latest.
func (s *Syncer) listPage(ctx context.Context, pass *catalogstore.SyncPass) (registryPage, error) {
	query := url.Values{"limit": {"100"}, "include_deleted": {"true"}}
	if pass.Since == 0 {
		query.Set("version", "latest")
	} else {
		query.Set("updated_since", pass.Since.Time().Format(time.RFC3339))
	}
	if pass.Cursor != "" {
		query.Set("cursor", pass.Cursor)
	}
	return s.fetch(ctx, "/servers?"+query.Encode())
}

// newestLiveVersion returns the version that replaces a deleted one, if there is any.
func (s *Syncer) newestLiveVersion(ctx context.Context, name string) (newest *registryEntry, err error) {
	page, err := s.fetch(ctx, "/servers/"+url.PathEscape(name)+"/versions")
	if statusOf(err) == http.StatusNotFound {
		return nil, nil
	}
	for _, raw := range page.Servers {
		entry, unreadable := parseEntry(raw)
		if unreadable != nil || entry.deleted() || entry.Server.Name != name {
			continue
		}
		if entry.latest() {
			return &entry, nil
		}
		if newest == nil || entry.Meta.Official.PublishedAt.After(newest.Meta.Official.PublishedAt) {
			newest = &entry
		}
	}
	return newest, err
}

// fetch pauses before each request, and tries again after a failure that may pass.
func (s *Syncer) fetch(ctx context.Context, path string) (page registryPage, err error) {
	wait := s.Pause / 10
	for attempt := 1; ; attempt++ {
		if err := s.Sleep(ctx, wait); err != nil {
			return page, err
		}
		if page, err = s.fetchOnce(ctx, path); err == nil || ctx.Err() != nil {
			return page, err
		}
		wait = s.Pause << attempt
		refused, answered := errors.AsType[*statusError](err)
		if answered {
			wait = max(min(wait, longestWait), refused.retryAfter)
		}
		lasting := errors.Is(err, errNotRegistry) || (answered && refused.status < 500 && refused.status != http.StatusTooManyRequests)
		if lasting || attempt == registryAttempts || wait > longestWait {
			return page, err
		}
		s.Progress(fmt.Sprintf("The registry failed: %v. Trying again in %s.", err, wait))
	}
}

// fetchOnce needs no egress guard: the operator chose the address, and no redirect leaves it.
func (s *Syncer) fetchOnce(ctx context.Context, path string) (page registryPage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Registry+"/v0.1"+path, nil)
	if err != nil {
		return page, err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"Toolgate/" + s.Version}}
	client := http.Client{Timeout: registryTimeout, CheckRedirect: func(next *http.Request, before []*http.Request) error {
		if len(before) > 3 || !upstream.SameOrigin(next.URL, request.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return page, failure.Err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page, &statusError{response.StatusCode, retryAfter(response.Header, s.Store.Now())}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	var shape struct{ Servers json.RawMessage }
	if err == nil && (json.Unmarshal(body, &shape) != nil || shape.Servers == nil || json.Unmarshal(body, &page) != nil) {
		err = errNotRegistry
	}
	return page, err
}

// retryAfter reads seconds or a date, and returns 0 for neither.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := strings.TrimSpace(header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(text, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter.Seconds()))) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}
