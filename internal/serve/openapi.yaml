# The server fills in the two words in capitals.
openapi: 3.1.0
info:
  title: praison
  version: VERSION
  description: Runs recipes. The same recipes are MCP tools at /mcp.
security: [{apiKey: []}, {bearer: []}]
paths:
  /health:
    get:
      operationId: health
      summary: Whether the server takes runs
      security: []
      responses:
        "200": &health
          description: Its status
          content:
            application/json:
              schema:
                type: object
                required: [status, service, version]
                properties: {status: {enum: [healthy, draining]}, service: {type: string}, version: {type: string}}
        "503": *health
  /openapi.json:
    get:
      operationId: openAPI
      summary: This description
      responses:
        "200": {description: OpenAPI 3.1, content: {application/json: {schema: {type: object}}}}
        "401": &refused {$ref: "#/components/responses/Refused"}
  /v1/recipes:
    get:
      operationId: listRecipes
      summary: The served recipes
      responses:
        "200":
          description: A list
          content:
            application/json:
              schema:
                type: object
                required: [recipes]
                properties: {recipes: {type: array, items: {$ref: "#/components/schemas/Recipe"}}}
        "401": *refused
  /v1/recipes/{name}:
    get:
      operationId: describeRecipe
      summary: One recipe
      parameters: [&name {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/RecipeName"}}]
      responses:
        "200": {description: The recipe, content: {application/json: {schema: {$ref: "#/components/schemas/Recipe"}}}}
        "401": *refused
        "404": *refused
  /v1/recipes/{name}/schema:
    get:
      operationId: recipeSchema
      summary: A recipe's variables
      parameters: [*name]
      responses:
        "200":
          description: input_schema is a JSON Schema
          content:
            application/json:
              schema:
                type: object
                required: [name, version, input_schema, output_schema]
                properties: {name: {type: string}, version: {type: string}, input_schema: {type: object}, output_schema: {type: array}}
        "401": *refused
        "404": *refused
  /v1/recipes/validate:
    post:
      operationId: validateRecipe
      summary: Check a request without running it
      requestBody: &request {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}}
      responses:
        "200": {description: It is valid, content: {application/json: {schema: {$ref: "#/components/schemas/Validation"}}}}
        "400":
          description: It is not
          content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Validation"}, {$ref: "#/components/schemas/Refusal"}]}}}
        "401": *refused
        "413": *refused
  /v1/recipes/run:
    post:
      operationId: runRecipe
      summary: Run a recipe
      parameters:
        - &prefer {name: Prefer, in: header, description: "With respond-async, the response does not wait for the run", schema: {type: string}, example: respond-async}
        - &key {name: Idempotency-Key, in: header, description: Requests with the same key are one run, schema: {type: string}}
      requestBody: *request
      responses: &outcomes
        "200": {$ref: "#/components/responses/Run"}
        "202": {$ref: "#/components/responses/Run"}
        "400": &either {$ref: "#/components/responses/NoSuccess"}
        "401": *refused
        "403": *either
        "404": *refused
        "409": *either
        "413": *refused
        "422": *either
        "424": *either
        "429": *refused
        "500": *either
        "503": *either
  /v1/recipes/stream:
    post:
      operationId: streamRecipe
      summary: Run a recipe and follow its events
      parameters:
        - *key
        - &seen {name: Last-Event-ID, in: header, description: The id of the last event that the client has, schema: {type: string, pattern: "^[0-9]*$"}}
      requestBody: *request
      responses:
        "200": &events
          description: "Server-sent events: started, progress, output, and last completed or error"
          content: {text/event-stream: {}}
        "400": *refused
        "401": *refused
        "404": *refused
        "413": *refused
        "422": *refused
        "429": *refused
        "503": *refused
  /v1/runs/{id}:
    get:
      operationId: showRun
      summary: How a run stands
      parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {$ref: "#/components/responses/Run"}, "401": *refused, "404": *refused}
  /v1/runs/{id}/events:
    get:
      operationId: followRun
      summary: Follow a run's events
      parameters: [*id, *seen]
      responses: {"200": *events, "400": *refused, "401": *refused, "404": *refused}
  /v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      summary: End a run that is queued, running or waiting
      parameters: [*id]
      responses: {"200": {$ref: "#/components/responses/Run"}, "401": *refused, "404": *refused, "409": *refused, "503": *refused}
  /v1/runs/{id}/answer:
    post:
      operationId: answerRun
      summary: Answer the question that a run waits on
      parameters: [*id, *prefer]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [answer]
              additionalProperties: false
              properties:
                answer: {type: string}
                question: {type: [string, "null"], description: The id of the question that is meant}
      responses: *outcomes
components:
  securitySchemes:
    apiKey: {type: apiKey, in: header, name: X-API-Key}
    bearer: {type: http, scheme: bearer}
  responses:
    Refused:
      description: The request was refused
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
    NoSuccess:
      description: The request was refused, or the run did not succeed
      content: {application/json: {schema: {anyOf: [{$ref: "#/components/schemas/Run"}, {$ref: "#/components/schemas/Refusal"}]}}}
    Run:
      description: The run
      content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
      links:
        show: {operationId: showRun, parameters: &run {id: "$response.body#/run_id"}}
        follow: {operationId: followRun, parameters: *run}
        cancel: {operationId: cancelRun, parameters: *run}
        answer: {operationId: answerRun, parameters: *run}
  schemas:
    RecipeName: {type: string, enum: RECIPES}
    Recipe:
      type: object
      required: [name, version, description, tags]
      properties: {name: {type: string}, version: {type: string}, description: {type: string}, tags: &texts {type: array, items: {type: string}}}
    Request:
      type: object
      required: [recipe]
      additionalProperties: false
      properties:
        recipe: {$ref: "#/components/schemas/RecipeName"}
        input: {type: [object, string, "null"], description: "The variables, as the recipe's schema gives them, or a text"}
        config: {type: [object, "null"], description: "More variables, which win over those of input"}
        options:
          type: [object, "null"]
          properties: {dry_run: {type: boolean}}
          additionalProperties: {const: false}
        session_id: {type: [string, "null"], description: Comes back in the run's trace}
    Run:
      type: object
      required: [ok, run_id, recipe, version, status, output, error, steps, metrics, trace]
      properties:
        ok: {type: boolean}
        run_id: {type: string, description: Empty for a dry run}
        recipe: {type: string}
        version: {type: string}
        status:
          enum: [queued, running, waiting, cancelled, success, dry_run, rejected, validation_error, failed, policy_denied, timeout, missing_deps, not_found, interrupted]
        output: {description: "The last step's output: a text, or JSON"}
        error: {type: [string, "null"]}
        steps: {type: array, items: {type: object}}
        metrics: {type: object}
        trace: {type: object}
        waiting:
          type: object
          properties:
            question:
              type: object
              required: [id, text]
              properties: {id: {type: string}, text: {type: string}, choices: *texts}
    Validation:
      type: object
      required: [valid, recipe, version, errors, warnings]
      properties: {valid: {type: boolean}, recipe: {type: string}, version: {type: string}, errors: *texts, warnings: *texts}
    Refusal:
      type: object
      required: [error]
      properties:
        error: {type: object, required: [code, message], properties: {code: {type: string}, message: {type: string}}}
