package serve

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/runner"
)

// The routes and shapes in this file are PraisonAI's.

// recipeVersion is what PraisonAI gives a recipe that states none. Here none has one.
const recipeVersion = "1.0.0"

func (s *Service) health(w http.ResponseWriter, _ *http.Request) error {
	status, code := "healthy", http.StatusOK
	s.mu.Lock()
	if s.draining {
		status, code = "draining", http.StatusServiceUnavailable
	}
	s.mu.Unlock()
	return respond(w, code, journal.Marshal(object{"status": status, "service": "praisonai-recipe-runner", "version": s.Version}))
}

func (r *served) summary() object {
	return object{"name": r.name, "version": recipeVersion, "description": r.Description(), "tags": []string{}, "path": nil}
}

func (s *Service) listRecipes(w http.ResponseWriter, r *http.Request) error {
	const source = "local"
	listed, query := []object{}, r.URL.Query()
	for _, each := range s.served {
		if summary := each.summary(); query.Get("tags") == "" && slices.Contains([]string{"", source}, query.Get("source")) {
			summary["source"], listed = source, append(listed, summary)
		}
	}
	return respond(w, http.StatusOK, journal.Marshal(object{"recipes": listed}))
}

func (s *Service) describeRecipe(w http.ResponseWriter, r *http.Request) error {
	named, err := s.recipeNamed(r.PathValue("name"))
	if err != nil {
		return err
	}
	schema, defaults, described := named.Schema(), object{}, named.summary()
	for name, property := range schema.Properties {
		if property.Default != nil {
			defaults[name] = property.Default
		}
	}
	maps.Copy(described, object{"config_schema": schema, "defaults": defaults, "author": nil, "license": nil,
		"requires": object{}, "tools": object{}, "outputs": []object{}, "governance": object{}, "data_policy": object{}})
	return respond(w, http.StatusOK, journal.Marshal(described))
}

func (s *Service) recipeSchema(w http.ResponseWriter, r *http.Request) error {
	named, err := s.recipeNamed(r.PathValue("name"))
	if err != nil {
		return err
	}
	return respond(w, http.StatusOK, journal.Marshal(object{"name": named.name, "version": recipeVersion, "input_schema": named.Schema(), "output_schema": []object{}}))
}

// runBody is a request to run, stream or validate a recipe.
type runBody struct {
	Recipe  string `json:"recipe"`
	Input   any    `json:"input"`
	Config  object `json:"config"` // more variables, which win
	Options object `json:"options"`
	Session string `json:"session_id"`
}

func (s *Service) readRunBody(w http.ResponseWriter, r *http.Request) (body runBody, err error) {
	if err = s.readBody(w, r, &body); err == nil && body.Recipe == "" {
		err = refuse(http.StatusBadRequest, "missing_recipe", "the body needs a recipe: %s", strings.Join(s.names(), ", "))
	}
	return body, err
}

// request returns what a body asks of the recipe, if a run could begin with that.
func (body runBody) request(r *served) (*request, error) {
	for _, name := range slices.Sorted(maps.Keys(body.Options)) {
		if set, isBool := body.Options[name].(bool); !isBool || set && name != "dry_run" {
			return nil, invalid("a caller cannot set the option %q; the only one is dry_run, which is true or false", name)
		}
	}
	variables := object{}
	switch input := body.Input.(type) {
	case object:
		maps.Copy(variables, input)
	case string:
		variables["input"] = input
	case nil:
	default:
		return nil, invalid("input must be an object of variables, or a text")
	}
	maps.Copy(variables, body.Config)
	asked := &request{Session: body.Session}
	if text, isText := variables["input"].(string); isText && r.Schema().Properties["input"] == nil {
		asked.Text = text
		delete(variables, "input")
	}
	asked.Variables = journal.JSON(variables)
	if _, err := r.TextAndArguments(asked.Text, asked.Variables); err != nil {
		return nil, invalid("%v", r.Env.RedactError(err))
	}
	return asked, nil
}

// validateRecipe has little to do, since a recipe that is not valid keeps the server from starting. It also checks an input, if there is one.
func (s *Service) validateRecipe(w http.ResponseWriter, r *http.Request) error {
	body, err := s.readRunBody(w, r)
	if err != nil {
		return err
	}
	status, problems, warnings := http.StatusOK, []string{}, []string{}
	named, err := s.recipeNamed(body.Recipe)
	if err == nil {
		for _, warning := range named.Recipe.Warnings {
			warnings = append(warnings, named.Env.Redact(warning.Err.Error()))
		}
		if body.Input != nil || body.Config != nil || body.Options != nil {
			_, err = body.request(named)
		}
	}
	if err != nil {
		status, problems = http.StatusBadRequest, strings.Split(err.Error(), "\n")
	}
	return respond(w, status, journal.Marshal(object{"valid": err == nil, "recipe": body.Recipe, "version": recipeVersion,
		"errors": problems, "warnings": warnings, "dependencies": object{}}))
}

// begin returns the run that a request asks for.
func (s *Service) begin(w http.ResponseWriter, r *http.Request) (*job, error) {
	body, err := s.readRunBody(w, r)
	if err != nil {
		return nil, err
	}
	j := &job{id: journal.NewID()}
	if j.recipe, err = s.recipeNamed(body.Recipe); err != nil {
		return nil, err
	}
	if j.request, err = body.request(j.recipe); err != nil {
		return nil, err
	}
	asked := *j.request
	j.request.Parent = parentSpan(r.Header).Fields()
	if dry, _ := body.Options["dry_run"].(bool); dry {
		return ended("", j.recipe, j.recipe.outcome("", runner.Result{OK: true, Status: fault.DryRun, Steps: []flow.StepResult{}}, j.request)), nil
	}
	if key := r.Header.Get("Idempotency-Key"); key != "" {
		return s.acceptOnce(j, key, journal.Hash(body.Recipe, asked))
	}
	return j, s.accept(j)
}

func (s *Service) runRecipe(w http.ResponseWriter, r *http.Request) error {
	j, err := s.begin(w, r)
	if err != nil {
		return err
	}
	return reply(w, r, j)
}

func (s *Service) streamRecipe(w http.ResponseWriter, r *http.Request) error {
	seen, err := lastEventID(r)
	if err != nil {
		return err
	}
	j, err := s.begin(w, r)
	if err != nil {
		return err
	}
	s.stream(w, r, j, seen)
	return nil
}

// reply sends a job's outcome, or at once where to find it if the caller prefers that. A caller that leaves does not end the job.
func reply(w http.ResponseWriter, r *http.Request, j *job) error {
	if j.id != "" {
		w.Header().Set("Location", runPath(j.id))
		if prefersAsync(r) {
			w.Header().Set("Preference-Applied", "respond-async")
			return respond(w, http.StatusAccepted, j.standing())
		}
	}
	select {
	case <-j.done:
	case <-r.Context().Done():
		return nil
	}
	return respond(w, httpStatus(j.outcome.status()), j.outcome)
}

func prefersAsync(r *http.Request) bool {
	for preference := range strings.SplitSeq(strings.Join(r.Header.Values("Prefer"), ","), ",") {
		if name, _, _ := strings.Cut(preference, ";"); strings.EqualFold(strings.TrimSpace(name), "respond-async") {
			return true
		}
	}
	return false
}

func httpStatus(status fault.Status) int {
	switch status {
	case fault.Success, fault.DryRun:
		return http.StatusOK
	case fault.Waiting:
		return http.StatusAccepted
	case fault.Invalid:
		return http.StatusBadRequest
	case fault.Denied:
		return http.StatusForbidden
	case cancelled:
		return http.StatusConflict
	case fault.Rejected:
		return http.StatusUnprocessableEntity
	case fault.MissingDeps:
		return http.StatusFailedDependency
	case queued:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
