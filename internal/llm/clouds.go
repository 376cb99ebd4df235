package llm

import (
	"cmp"
	"strings"

	"praison/internal/guard"
)

// isClaude reports whether a model is Claude, under any provider's name for it.
func isClaude(model string) bool { return strings.Contains(strings.ToLower(model), "claude") }

// onBedrock uses Bedrock's "mantle" endpoint, which takes a bearer token and streams as the models' makers do.
func onBedrock(e *endpoint, env *guard.Env) {
	region := lookup(env, "AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION").value
	e.address, e.path = "https://bedrock-mantle."+region+".api.aws", "/v1"
	if region == "" {
		e.address = "${AWS_REGION}" // which is reported as not set
	}
	if isClaude(e.Model) {
		e.api, e.path = MessagesAPI, "/anthropic/v1"
	}
}

// onVertex asks Claude over the Messages API, and Vertex AI's other models over Chat Completions.
func onVertex(e *endpoint, env *guard.Env) {
	project := lookup(env, "VERTEXAI_PROJECT", "GOOGLE_CLOUD_PROJECT").value
	location := cmp.Or(lookup(env, "VERTEXAI_LOCATION", "GOOGLE_CLOUD_LOCATION").value, "global")
	switch {
	case project == "":
		e.address = "${VERTEXAI_PROJECT}" // which is reported as not set
	case location == "global":
		e.address = "https://aiplatform.googleapis.com"
	case location == "us" || location == "eu":
		e.address = "https://aiplatform." + location + ".rep.googleapis.com"
	default:
		e.address = "https://" + location + "-aiplatform.googleapis.com"
	}
	e.path = "/v1/projects/" + project + "/locations/" + location
	if isClaude(e.Model) {
		e.api = MessagesAPI
		return
	}
	e.path += "/endpoints/openapi"
	if !strings.Contains(e.Model, "/") {
		e.publisher = "google/"
	}
}
