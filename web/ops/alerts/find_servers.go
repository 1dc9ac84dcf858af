package alerts

import (
	"fmt"
	"slices"
	"time"

	"toolgate/models"
)

const (
	// failureGrace is how long a server may fail before anyone is told.
	failureGrace = 30 * time.Second
	// toolsQuietPeriod is how long tools must be as reviewed before the same change is reported again.
	toolsQuietPeriod = 24 * time.Hour
)

// serverState is what a team has been told of one server.
type serverState struct {
	// Failing starts an episode of bad health, and Recovered is set while it seems over.
	Failing   models.Instant  `json:"failing,omitzero"`
	Recovered models.Instant  `json:"recovered,omitzero"`
	Reported  []models.Health `json:"told,omitempty"`

	ToolsVersion int64 `json:"tools_version"`
	// Tools are digests of the changes that were waiting at ToolsReported, the last alert.
	Tools         []string       `json:"tools,omitempty"`
	ToolsReported models.Instant `json:"tools_told,omitzero"`
	// ToolsClear is since when no tool has waited.
	ToolsClear models.Instant `json:"tools_clear,omitzero"`
}

func (s *search) findServerEvents() error {
	servers, err := s.store.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	before := s.state.Servers
	s.state.Servers = map[string]*serverState{}
	s.watch.Ailing = 0
	for _, server := range servers {
		known := before[server.ID]
		if known == nil {
			known = &serverState{ToolsVersion: -1}
		}
		// The clock may have been ahead.
		known.Failing = min(known.Failing, models.At(s.now))
		known.Recovered = min(known.Recovered, models.At(s.now))
		known.ToolsReported = min(known.ToolsReported, models.At(s.now))
		s.state.Servers[server.ID] = known
		s.checkHealth(server, known)
		if err := s.checkTools(server, known); err != nil {
			return err
		}
	}
	return nil
}

// checkHealth counts a server that comes and goes as one episode.
func (s *search) checkHealth(server models.Server, known *serverState) {
	if known.Recovered != 0 && s.now.Sub(known.Recovered.Time()) >= quietPeriod {
		known.Failing = 0
		known.Recovered = 0
		known.Reported = nil
	}
	if server.Health == models.Healthy {
		if known.Failing != 0 && known.Recovered == 0 {
			known.Recovered = models.At(s.now)
		}
		return
	}
	s.watch.Ailing++
	if server.Health == models.NotConnected {
		return
	}
	known.Recovered = 0
	if known.Failing == 0 {
		known.Failing = models.At(s.now)
	}
	if sure := known.Failing.Time().Add(failureGrace); s.now.Before(sure) {
		s.wakeAt(sure)
		return
	}
	// The number of ailing servers would not show one recovering as another fails.
	s.wakeAt(s.now.Add(failureGrace))
	if !slices.Contains(known.Reported, server.Health) {
		known.Reported = append(known.Reported, server.Health)
		s.events = append(s.events, healthEvent(s.team, server))
	}
}

// checkTools puts all of a server's changes into one alert, and lets those that
// follow closely wait for the next.
func (s *search) checkTools(server models.Server, known *serverState) error {
	if server.ToolsVersion == known.ToolsVersion {
		return nil
	}
	if next := known.ToolsReported.Time().Add(quietPeriod); s.now.Before(next) {
		s.wakeAt(next)
		return nil
	}
	waiting, err := s.store.WaitingTools(server.ID)
	if err != nil {
		return fmt.Errorf("list unreviewed tools: %w", err)
	}
	known.ToolsVersion = server.ToolsVersion
	if known.ToolsClear != 0 && s.now.Sub(known.ToolsClear.Time()) >= toolsQuietPeriod {
		known.Tools = nil
	}
	if len(waiting) > 0 {
		known.ToolsClear = 0
	} else if known.ToolsClear == 0 {
		known.ToolsClear = models.At(s.now)
	}
	var digests []string
	unreported := slices.DeleteFunc(waiting, func(tool models.Tool) bool {
		digest := models.Digest(tool.Name, tool.PinnedFingerprint, tool.Fingerprint)[:16]
		digests = append(digests, digest)
		_, reported := slices.BinarySearch(known.Tools, digest)
		return reported
	})
	if len(unreported) > 0 {
		slices.Sort(digests)
		known.Tools = digests
		known.ToolsReported = models.At(s.now)
		s.events = append(s.events, toolsEvent(s.team, server, unreported))
	}
	return nil
}
