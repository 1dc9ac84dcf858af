package web

import (
	"net/http"

	"toolgate/views"
)

func (s *Site) demoRoutes() {
	s.get("/demo", s.showDemo)
	s.post("/demo", func(r *request) error {
		return r.redirectWithResult(s.ops.Demo.Play(r.ctx, r.actor), "", r.path("demo"))
	})
	s.post("/demo/retry", func(r *request) error {
		retried, err := s.ops.Demo.Retry(r.ctx, r.actor)
		message := "The agent has tried again. Its new calls are at the end."
		if retried == 0 {
			message = "No approved call is waiting to be made again."
		}
		return r.redirectWithResult(err, message, r.path("demo"))
	})
}

func (s *Site) showDemo(r *request) error {
	session, err := s.ops.Demo.Session(r.ctx, r.actor)
	if err != nil {
		return err
	}
	var steps []views.DemoStep
	for _, step := range session {
		steps = append(steps, views.DemoStep{Story: step.Story, Record: step.Record, Approval: step.Approval})
	}
	return r.show(http.StatusOK, views.DemoPage(steps))
}
