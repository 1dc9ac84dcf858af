package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/internal/tools"
)

// trialForm is a posted "Try it" form.
type trialForm struct {
	*request
	parameters []risk.Parameter
	// faults holds what is wrong with each field, by its name.
	faults map[string]string
}

func (f trialForm) json() string { return strings.TrimSpace(f.FormValue("arguments")) }

// arguments builds the arguments from the form's fields, unless they were given as JSON.
func (f trialForm) arguments() []byte {
	if f.json() != "" {
		return []byte(f.json())
	}
	arguments := wire.Object{}
	for i, parameter := range f.parameters {
		field := views.ArgumentField(i)
		// A browser sends each line break as CRLF, whatever was typed.
		typed := strings.ReplaceAll(f.FormValue(field), "\r\n", "\n")
		value := wire.Value(strings.TrimSpace(typed))
		switch {
		case typed == "":
			continue
		case !utf8.ValidString(typed):
			f.faults[field] = "This must be UTF-8 text."
			continue
		case slices.Contains(strings.Split(parameter.Type, " or "), "string"), parameter.Type == "" && !value.IsValid():
			value = wire.String(typed)
		case !value.IsValid():
			f.faults[field] = "This must be " + describeType(parameter.Type) + "."
			continue
		}
		arguments = arguments.With(parameter.Name, value)
	}
	return arguments.JSON()
}

func describeType(schemaType string) string {
	switch schemaType {
	case "number":
		return "a number, such as 12 or 0.5"
	case "integer":
		return "a whole number, such as 12"
	case "array":
		return `a JSON list, such as ["a", "b"]`
	case "object":
		return `a JSON object, such as {"id": 1}`
	}
	return "JSON of the type " + schemaType
}

// placeFaults puts each violation of the schema beside its field. It returns the error if one has no field.
func (f trialForm) placeFaults(err error) error {
	misfit, ok := errors.AsType[*tools.ArgumentsError](err)
	if !ok || f.json() != "" {
		return err
	}
	var unplaced error
	for _, violation := range misfit.Violations {
		at := slices.IndexFunc(f.parameters, func(p risk.Parameter) bool { return len(violation.Path) > 0 && p.Name == violation.Path[0] })
		if at < 0 {
			unplaced = err
		} else if field := views.ArgumentField(at); f.faults[field] == "" {
			f.faults[field] = violation.String()
		}
	}
	return unplaced
}

// call makes the call unless a field is at fault.
func (f trialForm) call(tool models.Tool) (trial views.Trial, err error) {
	// Fields go by position, so a value could otherwise reach another argument than it was typed for.
	if seen := f.FormValue("fingerprint"); seen != "" && seen != tool.Fingerprint && f.json() == "" {
		const message = "The tool's definition changed after this page was loaded, so no call was made. Check each field and call it again."
		return trial, &core.Error{Kind: core.Conflict, Message: message}
	}
	trial.Arguments = f.arguments()
	switch {
	case len(f.faults) > 0:
		err = tools.CheckArguments(tool, trial.Arguments)
	case f.FormValue("unchecked") != "":
		trial.TrialResult, err = f.site.ops.Tools.TryToolUnchecked(f.ctx, f.actor, tool.ID, trial.Arguments)
	default:
		trial.TrialResult, err = f.site.ops.Tools.TryTool(f.ctx, f.actor, tool.ID, trial.Arguments)
	}
	if err = f.placeFaults(err); err == nil && len(f.faults) > 0 {
		err = core.Invalidf("", "No call was made. Fix the marked fields first.")
	}
	if err != nil {
		return trial, err
	}
	trial.Policy, err = f.site.ops.Audit.DecidingPolicy(f.ctx, f.actor, trial.Record)
	return trial, err
}

func (s *Site) tryTool(r *request) error {
	tool, _, err := s.ops.Tools.Tool(r.ctx, r.actor, r.Param("tool"))
	if err != nil {
		return err
	}
	if err := r.actor.Require(models.OwnAgents); err != nil {
		return err
	}
	// A waiting call asks every few seconds, and is sent again only once it has an answer.
	if waitingOn := r.FormValue("waiting_on"); waitingOn != "" {
		approval, err := s.ops.Approvals.Approval(r.ctx, r.actor, waitingOn)
		if err != nil {
			return err
		}
		if approval.Status == models.Pending {
			return r.NoContent(http.StatusNoContent)
		}
		if approval.Status != models.Approved && approval.Status != models.Rejected {
			return r.redirectWithResult(nil, "The request is no longer waiting.", r.path("approvals", waitingOn))
		}
	}
	posted := trialForm{request: r, parameters: tool.Parsed().Parameters(), faults: map[string]string{}}
	trial, err := posted.call(tool)
	show := s.showTool(r, func(page *views.ToolDetail, form views.Form) {
		page.TrialForm = form
		page.Trial = trial
		page.TrialFaults = posted.faults
	})
	if err != nil {
		return redisplayForm(r, err, show)
	}
	return show(http.StatusOK, views.Form{Values: r.Request().PostForm})
}
