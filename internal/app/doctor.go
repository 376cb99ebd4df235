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

// modelPatience is how long Doctor waits for a model, unless the settings have a timeout. A local one may have to load first.
const modelPatience = time.Minute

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
	var findings []Finding
	var errs []error
	for _, spec := range specs {
		spec = runner.Models{Forced: a.Settings.Model}.Spec(spec)
		spec.Fallback = nil
		model, err := a.Pool.Describe(spec, box.Env)
		if slices.ContainsFunc(findings, func(f Finding) bool { return *f.Model == model }) {
			continue
		}
		detail := "not called"
		if err == nil && !offline {
			detail, err = a.greet(ctx, spec, box.Env)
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

// greet makes the smallest request that shows a model to work. It is not retried, since the user is waiting to hear.
func (a *App) greet(ctx context.Context, spec llm.Spec, env *guard.Env) (string, error) {
	model, err := a.Pool.Open(spec, env)
	if err != nil {
		return "", err
	}
	patience := cmp.Or(a.Settings.Timeout, modelPatience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fault.New(fault.Failed, "the model did not answer within %s", patience))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	start := time.Now()
	_, err = model.Complete(ctx, &llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Reply with OK."}},
		OnNotice: func(message string) {
			cause, _, _ := strings.Cut(message, "; trying again")
			giveUp(fault.New(fault.Failed, "%s", cause))
		}})
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return fmt.Sprintf("answered in %s", time.Since(start).Round(time.Millisecond)), nil
}
