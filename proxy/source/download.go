package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"toolgate/proxy/upstream"
)

const (
	maxDownloadBytes = 100 << 20
	maxMetadataBytes = 16 << 20
	maxDownloadTime  = 2 * time.Minute
	maxRedirects     = 5
)

// Downloader reads public packages and repositories. It sends no credentials.
type Downloader struct {
	// NPM, PyPI and GitHub are the base URLs of the services' APIs.
	NPM, PyPI, GitHub string
	// Guard checks every address, since a registry's answer says where the archive is.
	Guard     *upstream.Guard
	UserAgent string
}

// Each form gives a name and then, if there is one, a version.
var forms = map[string]struct {
	pattern *regexp.Regexp
	example string
}{
	"npm":    {regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@(\w[\w.+-]*))?$`), "npm:@scope/name or npm:name@1.2.3"},
	"pypi":   {regexp.MustCompile(`^(\w[\w.-]*)(?:(?:@|==)(\w[\w.!+-]*))?$`), "pypi:name or pypi:name==1.2.3"},
	"github": {regexp.MustCompile(`^(\w[\w-]*/[\w.-]*[\w-])(?:@(\w[\w.-]*(?:/\w[\w.-]*)*))?$`), "github:owner/name, or with @v1"},
}

// IsReference reports whether a text starts as a reference to a package or a repository does.
func IsReference(text string) bool {
	service, _, found := strings.Cut(text, ":")
	return found && forms[strings.ToLower(service)].pattern != nil
}

// release is one version's archive.
type release struct {
	version, address string
	unpack           func(context.Context, io.Reader) (*tree, error)
}

// Read downloads npm:NAME, pypi:NAME or github:OWNER/NAME, and reads its tools. It also returns the version that it read.
func (d Downloader) Read(ctx context.Context, reference string) (listing Listing, version string, err error) {
	service, rest, _ := strings.Cut(reference, ":")
	service = strings.ToLower(service)
	form, known := forms[service]
	if !known {
		return listing, "", errors.New("write npm:NAME, pypi:NAME or github:OWNER/NAME")
	}
	parts := form.pattern.FindStringSubmatch(strings.TrimSpace(rest))
	if parts == nil {
		return listing, "", fmt.Errorf("write it as %s", form.example)
	}
	find := map[string]func(context.Context, string, string) (release, error){
		"npm": d.npmRelease, "pypi": d.pypiRelease, "github": d.githubRelease,
	}[service]
	downloading, cancel := context.WithTimeoutCause(ctx, maxDownloadTime, fmt.Errorf("downloading it took more than %s", maxDownloadTime))
	defer cancel()
	found, err := find(downloading, parts[1], parts[2])
	if err != nil {
		return listing, "", err
	}
	var files *tree
	err = d.get(downloading, found.address, "*/*", maxDownloadBytes, func(body io.Reader) (err error) {
		files, err = found.unpack(downloading, body)
		return err
	})
	if err != nil {
		return listing, "", err
	}
	listing, err = files.read(ctx)
	return listing, found.version, err
}

func (d Downloader) npmRelease(ctx context.Context, name, version string) (release, error) {
	var manifest struct {
		Version string
		Dist    struct{ Tarball string }
	}
	err := d.getJSON(ctx, strings.TrimSuffix(d.NPM, "/")+"/"+name+"/"+cmp.Or(version, "latest"), &manifest)
	if err == nil && manifest.Dist.Tarball == "" {
		err = errors.New("the registry names no archive for it")
	}
	return release{manifest.Version, manifest.Dist.Tarball, readTarball}, err
}

// pypiRelease prefers a wheel, which holds just what is installed.
func (d Downloader) pypiRelease(ctx context.Context, name, version string) (release, error) {
	var project struct {
		Info struct{ Version string }
		URLs []struct{ Filename, URL string }
	}
	address := strings.TrimSuffix(d.PyPI, "/") + "/pypi/" + strings.TrimSuffix(name+"/"+version, "/") + "/json"
	if err := d.getJSON(ctx, address, &project); err != nil {
		return release{}, err
	}
	for _, ending := range []string{"-none-any.whl", ".tar.gz", ".whl"} {
		for _, file := range project.URLs {
			if !strings.HasSuffix(file.Filename, ending) {
				continue
			}
			if ending == ".tar.gz" {
				return release{project.Info.Version, file.URL, readTarball}, nil
			}
			return release{project.Info.Version, file.URL, readWheel}, nil
		}
	}
	return release{}, errors.New("the index has neither a wheel nor a source archive for it")
}

var commitForm = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

func (d Downloader) githubRelease(ctx context.Context, name, ref string) (release, error) {
	repository := strings.TrimSuffix(d.GitHub, "/") + "/repos/" + strings.TrimSuffix(name, ".git")
	var commit []byte
	err := d.get(ctx, repository+"/commits/"+cmp.Or(ref, "HEAD"), "application/vnd.github.sha", 1<<10, func(body io.Reader) (err error) {
		commit, err = io.ReadAll(body)
		return err
	})
	if err == nil && !commitForm.Match(commit) {
		err = errors.New("GitHub did not answer with a commit")
	}
	return release{string(commit), repository + "/tarball/" + string(commit), readTarball}, err
}

func (d Downloader) getJSON(ctx context.Context, address string, into any) error {
	return d.get(ctx, address, "application/json", maxMetadataBytes, func(body io.Reader) error {
		if err := json.NewDecoder(body).Decode(into); err != nil {
			return fmt.Errorf("the registry's answer cannot be read: %w", err)
		}
		return nil
	})
}

func (d Downloader) get(ctx context.Context, address, accept string, limit int64, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return fmt.Errorf("the address is not valid: %w", err)
	}
	request.Header = http.Header{"Accept": {accept}, "User-Agent": {d.UserAgent}}
	client := http.Client{
		Transport: d.Guard.Transport(&http.Transport{DialContext: d.Guard.DialContext, DisableKeepAlives: true, DisableCompression: true}),
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > maxRedirects || next.URL.Scheme != request.URL.Scheme && next.URL.Scheme != "https" {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	response, err := client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return fmt.Errorf("%s cannot be reached: %w", request.URL.Host, failure.Err)
	}
	defer response.Body.Close()
	if err := statusError(response); err != nil {
		return err
	}
	err = read(http.MaxBytesReader(nil, response.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("%s sends more than the limit of %d kB", request.URL.Host, limit>>10)
	}
	return err
}

func statusError(response *http.Response) error {
	host := response.Request.URL.Host
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status == http.StatusNotFound, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%s has nothing public of that name and version", host)
	case status == http.StatusTooManyRequests, response.Header.Get("X-Ratelimit-Remaining") == "0":
		return fmt.Errorf("%s has had too many requests from this address; try again later", host)
	}
	return fmt.Errorf("%s answered with the status %d", host, response.StatusCode)
}
