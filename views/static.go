package views

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"toolgate/models"
)

// StaticPrefix is where the assets are served.
const StaticPrefix = "/static/"

//go:embed static
var assets embed.FS

// assetVersion changes with any asset, so that browsers may keep them for good.
var assetVersion = sync.OnceValue(func() string {
	var contents []string
	// The files are embedded, so reading them cannot fail.
	_ = fs.WalkDir(assets, ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := assets.ReadFile(name)
		contents = append(contents, string(data))
		return nil
	})
	return models.Digest(contents...)[:10]
})

func asset(name string) string { return StaticPrefix + name + "?v=" + assetVersion() }

// Static serves the assets.
func Static() http.Handler {
	files := http.FileServerFS(assets)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, err := fs.Stat(assets, strings.TrimPrefix(r.URL.Path, "/")); err != nil || info.IsDir() {
			http.NotFound(w, r)
			return
		}
		if r.URL.Query().Get("v") == assetVersion() {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		files.ServeHTTP(w, r)
	})
}
