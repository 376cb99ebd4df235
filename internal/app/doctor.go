package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/guard/sandbox"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools/builtin/browser"
	"praison/internal/tools/builtin/web"
)

// modelWait is how long Doctor waits for a model, unless the settings have a timeout. A local one may have to load first.
const modelWait = time.Minute

// Finding is what Doctor learnt of one thing that runs rely on.
type Finding struct {
	Name   string           `json:"name"`
	OK     bool             `json:"ok"`
	Detail string           `json:"detail"`
	Model  *llm.Description `json:"model,omitempty"`
}

// Doctor examines the models of a recipe, which may be zero, and the machine. Only a model that
// cannot work is an error: the rest matters only to recipes that use it. With offline set, no model is called.
func (a *App) Doctor(ctx context.Context, r *recipe.Recipe, offline bool) ([]Finding, error) {
	box, err := a.Toolbox(r)
	if err != nil {
		return nil, err
	}
	defer box.Close()
	specs := []llm.Spec{{}}
	if len(r.Agents) > 0 {
		specs = toolbox.ModelsOf(r)
	}
	models := runner.Models{Forced: a.Settings.Model, Default: r.DefaultModel(box.Env.Get)}
	var findings []Finding
	var errs []error
	for _, spec := range specs {
		spec = models.Spec(spec)
		spec.Fallback = nil
		model, err := a.Pool.Describe(spec, box.Env)
		if slices.ContainsFunc(findings, func(f Finding) bool { return *f.Model == model }) {
			continue
		}
		detail := "not called"
		if err == nil && !offline {
			detail, err = a.greet(ctx, spec, box.Env, []llm.ToolSpec{{Name: "unused", Description: "Never call this."}})
		}
		if errors.Is(err, llm.ErrNoTools) && !a.needsTools(r, models, model, box.Env) {
			detail, err = a.greet(ctx, spec, box.Env, nil)
			detail += "; it cannot call tools, so only agents without any can use it"
		}
		if model.Retired != "" {
			detail += "; it was retired on " + model.Retired
		}
		if err = box.Env.RedactError(err); err != nil {
			detail, errs = "does not work", append(errs, err)
		}
		findings = append(findings, Finding{Name: "model", OK: err == nil, Detail: model.Name + ": " + detail, Model: &model})
	}
	confinement := guard.ProbeSandbox(ctx)
	findings = append(findings, Finding{Name: "sandbox", OK: confinement.Mode != sandbox.None, Detail: confinement.Detail})
	add := func(name string) func(string, error) {
		return func(detail string, err error) {
			if err != nil {
				detail = err.Error()
			}
			findings = append(findings, Finding{Name: name, OK: err == nil, Detail: box.Env.Redact(detail)})
		}
	}
	add("python")(box.Interpreter())
	add("chromium")(browser.Find(box.Env))
	add("search")(web.SearchProvider(box.Env))
	return findings, errors.Join(errs...)
}

// needsTools reports whether an agent with tools may be given the model.
func (a *App) needsTools(r *recipe.Recipe, models runner.Models, model llm.Description, env *guard.Env) bool {
	for _, agent := range r.Agents {
		spec := models.Spec(agent.LLM)
		named := func(spec llm.Spec) bool { return a.Pool.Name(spec, env) == model.Name }
		if len(agent.Tools) > 0 && (named(spec) || slices.ContainsFunc(spec.Fallback, named)) {
			return true
		}
	}
	return false
}

// greet makes the smallest request that shows a model to work. It is not retried, since the user is waiting to hear.
func (a *App) greet(ctx context.Context, spec llm.Spec, env *guard.Env, offered []llm.ToolSpec) (string, error) {
	model, err := a.Pool.Open(spec, env)
	if err != nil {
		return "", err
	}
	wait := cmp.Or(a.Settings.Timeout, modelWait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fault.New(fault.Failed, "the model did not answer within %s", wait))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	start, notes := time.Now(), ""
	_, err = model.Complete(ctx, &llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Reply with OK."}}, Tools: offered,
		OnNotice: func(message string) {
			if cause, _, failed := strings.Cut(message, "; trying again"); failed {
				giveUp(fault.New(fault.Failed, "%s", cause))
			} else if strings.Contains(message, " from now on") {
				notes += "; " + env.Redact(message)
			}
		}})
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return fmt.Sprintf("answered in %s%s", time.Since(start).Round(time.Millisecond), notes), nil
}
