package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/views"
)

// answeredField marks a form that is sent again as the answer to a question.
const answeredField = "answered"

func (r *request) answered() bool { return r.FormValue(answeredField) != "" }

// answer returns a button that posts this request's form again, with some pairs of names and values changed.
func (r *request) answer(label string, pairs ...string) views.Answer {
	values := url.Values{answeredField: {"yes"}}
	maps.Copy(values, r.Request().PostForm)
	for i := 0; i+1 < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return views.Answer{Label: label, Values: values}
}

// ask shows a question in place of carrying out the form. Its status says that nothing has been saved.
func (r *request) ask(question views.Question, section string) error {
	question.Action = r.Request().URL.RequestURI()
	return r.show(http.StatusConflict, views.QuestionPage(question, section))
}

// askAboutGroups questions a name in the field that the user has just typed, and that differs from
// an existing group's only by case. It reports whether it has answered the request.
func (s *Site) askAboutGroups(r *request, field, cancel, section string) (bool, error) {
	if r.answered() || !r.actor.Can(models.ManageTeam) {
		return false, nil
	}
	groups, err := s.ops.Members.Groups(r.ctx, r.actor)
	if err != nil {
		return true, err
	}
	var known, corrected, differences []string
	for _, group := range groups {
		known = append(known, group.Name)
	}
	for _, name := range splitAtCommas(r.FormValue(field)) {
		alike := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(other, name) })
		if alike >= 0 && !slices.Contains(known, name) {
			differences = append(differences, "You typed “"+name+"”, and there is a group “"+known[alike]+"”.")
			name = known[alike]
		}
		known = append(known, name)
		corrected = append(corrected, name)
	}
	if len(differences) == 0 {
		return false, nil
	}
	return true, r.ask(views.Question{
		Title: "Did you mean the existing group?",
		Text: "Group names are case-sensitive. A different spelling makes a separate group, " +
			"with none of the other's servers or policies.",
		Items:  differences,
		Cancel: cancel,
		Answers: []views.Answer{
			r.answer("Use the existing spelling", field, strings.Join(corrected, ", ")),
			r.answer("Keep it as a separate group"),
		},
	}, section)
}
