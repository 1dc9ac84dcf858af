package publiccatalog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"toolgate/models"
	catalogstore "toolgate/models/catalog"
	"toolgate/web/internal/core"
	"toolgate/web/ops/catalog"
)

const longestTeamName = 76

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// CatalogOffer prepares a public server for a team's form. An unknown way stands for the best one.
func (s *Service) CatalogOffer(ctx context.Context, id, way string) (catalogstore.Offer, error) {
	server, err := s.CatalogServer(ctx, id)
	if err != nil {
		return catalogstore.Offer{}, err
	}
	offers := offersOf(server)
	offer := catalogstore.Offer{Notes: []string{"Its record has no address or package, so enter its URL or its command yourself."}}
	if len(offers) > 0 {
		chosen := slices.IndexFunc(offers, func(each catalogstore.Offer) bool { return each.Way.Key == way })
		offer = offers[max(chosen, 0)]
	}
	offer.Server = server
	offer.Name = models.Storable(server.TeamName(), longestTeamName)
	for _, each := range offers {
		offer.Ways = append(offer.Ways, each.Way)
	}
	return offer, nil
}

// offersOf returns the remotes, then the packages that have a command, then the others.
func offersOf(server catalogstore.Server) []catalogstore.Offer {
	var ready, manual []catalogstore.Offer
	for i, remote := range server.Listing.Remotes {
		way := catalogstore.Way{Key: "remote-" + strconv.Itoa(i), Label: remote.URL}
		offer := catalogstore.Offer{Way: way, URL: remote.URL, Headers: headerLines(remote), Inputs: remote.HeaderInputs}
		if len(remote.Variables) > 0 {
			offer.Notes = []string{"Its address differs for each user. Fill in " + strings.Join(remote.Variables, ", ") + "."}
		}
		ready = append(ready, offer)
	}
	for i, listed := range server.Listing.Packages {
		setup := catalog.SetupOf(listed)
		way := catalogstore.Way{Key: "package-" + strconv.Itoa(i), Label: listed.Identifier + " (" + listed.Type + ")", Local: true}
		offer := catalogstore.Offer{Way: way, Command: setup.Command, Inputs: setup.Variables, Notes: setup.Notes}
		if setup.Command == "" {
			manual = append(manual, offer)
		} else {
			ready = append(ready, offer)
		}
	}
	return append(ready, manual...)
}

// headerLines writes the required headers, each on one line whatever the listing holds.
func headerLines(remote catalogstore.Remote) string {
	var lines []string
	for _, name := range remote.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			continue
		}
		var template string
		if at := slices.IndexFunc(remote.HeaderInputs, func(input catalogstore.Input) bool { return input.Name == name }); at >= 0 {
			template = strings.Join(strings.Fields(remote.HeaderInputs[at].Template), " ")
		}
		if strings.EqualFold(name, "Authorization") {
			template = cmp.Or(template, "Bearer {token}")
		}
		lines = append(lines, name+": "+cmp.Or(template, "{value}"))
	}
	return strings.Join(lines, "\n")
}

// CheckFilledIn refuses a URL or a header that still has one of the offer's placeholders.
func CheckFilledIn(offer catalogstore.Offer, address string, headers map[string]string) error {
	for _, blank := range placeholder.FindAllString(offer.URL, -1) {
		if strings.Contains(address, blank) {
			return core.Invalidf("url", "Put your own value in place of %s.", blank)
		}
	}
	for _, blank := range placeholder.FindAllString(offer.Headers, -1) {
		for name, value := range headers {
			if strings.Contains(value, blank) {
				return core.Invalidf("headers", "Put your own value in place of %s in %s, or delete that line.", blank, name)
			}
		}
	}
	return nil
}
