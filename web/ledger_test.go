package web

// awaitLedger lets a test run a scheduled job at once, which would otherwise come a moment after the calls.
func (s *testSite) awaitLedger() {
	teamIDs, err := s.store.TeamIDs(s.t.Context())
	must(s.t, err)
	for _, teamID := range teamIDs {
		s.ledger.Flush(s.t.Context(), teamID)
	}
}
