package alerts

import (
	"fmt"
	"slices"
	"time"

	"toolgate/models"
)

const (
	// blip is how long a server may fail before anyone is told.
	blip = 30 * time.Second
	// toolsCalm is how long tools must be as reviewed before the same change is news again.
	toolsCalm = 24 * time.Hour
)

// serverMemory is what a team has been told of one server.
type serverMemory struct {
	// Failing starts an episode of bad health, and Recovered is set while it seems over.
	Failing   models.Instant  `json:"failing,omitzero"`
	Recovered models.Instant  `json:"recovered,omitzero"`
	Told      []models.Health `json:"told,omitempty"`

	ToolsVersion int64 `json:"tools_version"`
	// Tools are digests of the changes that were waiting at ToolsTold, the last alert.
	Tools     []string       `json:"tools,omitempty"`
	ToolsTold models.Instant `json:"tools_told,omitzero"`
	// ToolsClear is since when no tool has waited.
	ToolsClear models.Instant `json:"tools_clear,omitzero"`
}

func (s *search) findServerNews() error {
	servers, err := s.store.Servers()
	if err != nil {
		return fmt.Errorf("list servers: %w", err)
	}
	before := s.memory.Servers
	s.memory.Servers = map[string]*serverMemory{}
	s.watch.Ailing = 0
	for _, server := range servers {
		known := before[server.ID]
		if known == nil {
			known = &serverMemory{ToolsVersion: -1}
		}
		s.memory.Servers[server.ID] = known
		s.checkHealth(server, known)
		if err := s.checkTools(server, known); err != nil {
			return err
		}
	}
	return nil
}

// checkHealth counts a server that comes and goes as one episode.
func (s *search) checkHealth(server models.Server, known *serverMemory) {
	if known.Recovered != 0 && s.now.Sub(known.Recovered.Time()) >= calm {
		known.Failing = 0
		known.Recovered = 0
		known.Told = nil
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
	if sure := known.Failing.Time().Add(blip); s.now.Before(sure) {
		s.wakeAt(sure)
		return
	}
	// The number of ailing servers would not show one recovering as another fails.
	s.wakeAt(s.now.Add(blip))
	if !slices.Contains(known.Told, server.Health) {
		known.Told = append(known.Told, server.Health)
		s.events = append(s.events, healthEvent(s.team, server))
	}
}

// checkTools puts all of a server's changes into one alert, and lets those that
// follow closely wait for the next.
func (s *search) checkTools(server models.Server, known *serverMemory) error {
	if server.ToolsVersion == known.ToolsVersion {
		return nil
	}
	if next := known.ToolsTold.Time().Add(calm); s.now.Before(next) {
		s.wakeAt(next)
		return nil
	}
	waiting, err := s.store.WaitingTools(server.ID)
	if err != nil {
		return fmt.Errorf("list unreviewed tools: %w", err)
	}
	known.ToolsVersion = server.ToolsVersion
	if known.ToolsClear != 0 && s.now.Sub(known.ToolsClear.Time()) >= toolsCalm {
		known.Tools = nil
	}
	if len(waiting) > 0 {
		known.ToolsClear = 0
	} else if known.ToolsClear == 0 {
		known.ToolsClear = models.At(s.now)
	}
	var digests []string
	news := slices.DeleteFunc(waiting, func(tool models.Tool) bool {
		digest := models.Digest(tool.Name, tool.PinnedFingerprint, tool.Fingerprint)[:16]
		digests = append(digests, digest)
		_, told := slices.BinarySearch(known.Tools, digest)
		return told
	})
	if len(news) > 0 {
		slices.Sort(digests)
		known.Tools = digests
		known.ToolsTold = models.At(s.now)
		s.events = append(s.events, toolsEvent(s.team, server, news))
	}
	return nil
}
