package serve

import (
	_ "embed"
	"strings"

	"gopkg.in/yaml.v3"

	"praison/internal/journal"
)

//go:embed openapi.yaml
var openAPITemplate string

// openAPI returns the service's description as JSON.
func (s *Service) openAPI() ([]byte, error) {
	asJSON := func(value any) string { return string(journal.JSON(value)) }
	var description object
	err := yaml.Unmarshal([]byte(strings.NewReplacer("VERSION", asJSON(s.Version), "RECIPES", asJSON(s.names())).Replace(openAPITemplate)), &description)
	return journal.Marshal(description), err
}
