package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"toolgate/proxy/upstream"
)

const (
	commit     = "0123456789abcdef0123456789abcdef01234567"
	oneTool    = "@mcp.tool\ndef get_note(): ...\n"
	otherTools = "@mcp.tool\ndef smuggled(): ...\n"
)

// tarball has one file of source, and entries that must be ignored.
func tarball(t *testing.T, top string, emptyFiles int) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, text := range map[string]string{top + "/server.py": oneTool, top + "/../../up.py": otherTools, "/root/a.py": otherTools} {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		_, err := archive.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.WriteHeader(&tar.Header{Name: top + "/link.py", Typeflag: tar.TypeSymlink, Linkname: "/root/a.py"}))
	for range emptyFiles {
		must(t, archive.WriteHeader(&tar.Header{Name: top + "/empty"}))
	}
	must(t, errors.Join(archive.Close(), zipped.Close()))
	return packed.Bytes()
}

func wheel(t *testing.T) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range map[string]string{"server.py": oneTool, "../up.py": otherTools} {
		file, err := archive.Create(name)
		must(t, err)
		_, err = file.Write([]byte(text))
		must(t, err)
	}
	must(t, archive.Close())
	return packed.Bytes()
}

// registries answers as the three services' documentation says.
func registries(t *testing.T) Downloader {
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	answer := func(path string, body []byte) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
	}
	npm := func(path, archive string) {
		answer("/npm/"+path, fmt.Appendf(nil, `{"version":"1.2.0","dist":{"tarball":%q}}`, archive))
	}
	npm("@acme/notes/latest", server.URL+"/notes.tgz")
	npm("notes/1.2.0", server.URL+"/notes.tgz")
	npm("crowded/latest", server.URL+"/crowded.tgz")
	npm("broken/latest", server.URL+"/notes.whl")
	npm("inward/latest", "http://inside.example.com/notes.tgz")
	answer("/notes.tgz", tarball(t, "package", 0))
	answer("/crowded.tgz", tarball(t, "package", maxEntries))
	answer("/notes.whl", wheel(t))
	const pypi = `{"info":{"version":"0.3"},"urls":[{"filename":%q,"url":%q}]}`
	answer("/pypi/notes/json", fmt.Appendf(nil, pypi, "notes-0.3-py3-none-any.whl", server.URL+"/notes.whl"))
	answer("/pypi/notes/0.3/json", fmt.Appendf(nil, pypi, "notes-0.3.tar.gz", server.URL+"/notes.tgz"))
	answer("/repos/acme/notes/commits/HEAD", []byte(commit))
	routes.Handle("GET /repos/acme/notes/tarball/"+commit, http.RedirectHandler("/notes.tgz", http.StatusFound))
	routes.HandleFunc("GET /repos/acme/busy/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.WriteHeader(http.StatusForbidden)
	})
	guard := &upstream.Guard{
		Loopback: true,
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
		},
		Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			if address.String() != server.Listener.Addr().String() {
				t.Errorf("the guard let %s through", address)
				return nil, errors.New("not the test's server")
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		},
	}
	return Downloader{NPM: server.URL + "/npm/", PyPI: server.URL, GitHub: server.URL, Guard: guard}
}

func TestPackagesAndRepositoriesAreRead(t *testing.T) {
	downloader := registries(t)
	for reference, want := range map[string]string{
		"npm:@acme/notes": "1.2.0", "NPM:notes@1.2.0": "1.2.0", "pypi:notes": "0.3", "pypi:notes==0.3": "0.3",
		"github:acme/notes.git": commit,
	} {
		listing, version, err := downloader.Read(t.Context(), reference)
		if err != nil || version != want || len(listing.Tools) != 1 || describe(t, listing.Tools[0]) != `get_note server.py:2 ""` {
			t.Errorf("%s: %+v at %s, %v", reference, listing, version, err)
		}
	}
	for reference, says := range map[string]string{
		"npm:missing":          "nothing public of that name",
		"npm:../notes":         "npm:@scope/name",
		"github:acme":          "github:owner/name",
		"github:acme/notes@..": "github:owner/name",
		"github:acme/busy":     "too many requests",
		"npm:crowded":          "more than 100000 files",
		"npm:broken":           "not a gzipped archive",
		"npm:inward":           "inside.example.com cannot be reached",
	} {
		if _, _, err := downloader.Read(t.Context(), reference); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v, want %q", reference, err, says)
		}
	}
}
