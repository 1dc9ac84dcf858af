package web

import (
	"encoding/xml"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"toolgate/proxy/risk"
)

const sitemapPath = "/sitemap.xml"

type sitemapLink struct {
	Address  string `xml:"loc"`
	Modified string `xml:"lastmod,omitempty"`
}

type sitemapIndex struct {
	XMLName xml.Name      `xml:"http://www.sitemaps.org/schemas/sitemap/0.9 sitemapindex"`
	Parts   []sitemapLink `xml:"sitemap"`
}

type sitemapPart struct {
	XMLName xml.Name      `xml:"http://www.sitemaps.org/schemas/sitemap/0.9 urlset"`
	Pages   []sitemapLink `xml:"url"`
}

// robots keeps crawlers off searches, which would use up their throttle, and off what needs a sign-in.
func (s *Site) robots(c echo.Context) error {
	const rules = "User-agent: *\nDisallow: /t/\nDisallow: /api/\nDisallow: /catalog?q=\n\n"
	return c.String(http.StatusOK, rules+"Sitemap: "+s.hosts.BaseURL(c.Request())+sitemapPath+"\n")
}

// sitemap lists the public pages, or the parts that do if there are several.
func (s *Site) sitemap(c echo.Context) error {
	if c.QueryParams().Has("part") {
		return s.showSitemapPart(c, int(positiveNumber(c.QueryParam("part"))))
	}
	parts, err := s.ops.Catalog.SitemapParts(c.Request().Context())
	if err != nil {
		return err
	}
	if parts == 1 {
		return s.showSitemapPart(c, 1)
	}
	var index sitemapIndex
	for part := 1; part <= parts; part++ {
		index.Parts = append(index.Parts, sitemapLink{Address: s.hosts.BaseURL(c.Request()) + sitemapPath + "?part=" + strconv.Itoa(part)})
	}
	return c.XML(http.StatusOK, index)
}

func (s *Site) showSitemapPart(c echo.Context, part int) error {
	pages, err := s.ops.Catalog.SitemapPages(c.Request().Context(), s.hosts.ClientAddress(c.Request()), part)
	if err != nil {
		return err
	}
	base := s.hosts.BaseURL(c.Request())
	var links []sitemapLink
	if part == 1 {
		links = []sitemapLink{{Address: base + "/catalog"}, {Address: base + "/patterns"}}
		for _, pattern := range risk.Patterns() {
			links = append(links, sitemapLink{Address: base + "/patterns/" + pattern.Slug})
		}
	}
	for _, page := range pages {
		address := base + "/catalog/servers/" + page.ServerID
		if page.Slug != "" {
			address += "/tools/" + page.Slug
		}
		links = append(links, sitemapLink{Address: address, Modified: page.Changed.Time().UTC().Format(time.DateOnly)})
	}
	return c.XML(http.StatusOK, sitemapPart{Pages: links})
}
