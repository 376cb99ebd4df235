package tools

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Catalog is what a registry's sources hold, in resolution order. It is for looking, not for calling.
type Catalog []Section

// Section is one source's part of a Catalog.
type Section struct {
	Kind  Kind
	Label string
	Listing
	byName map[string][]*Tool
}

// Catalog lists every source without trusting it. With load set it opens them, so that no name is unknown.
func (r *Registry) Catalog(ctx context.Context, load bool) (Catalog, error) {
	var catalog Catalog
	var errs []error
	for _, source := range r.sources {
		var section Section
		var err error
		section.Kind, section.Label = source.Origin()
		if load {
			section.Tools, err = source.Open(ctx, nil)
		} else {
			section.Listing, err = source.List(ctx)
		}
		section.Tools = label(section.Tools, section.Kind)
		section.byName = index(section.Tools)
		catalog, errs = append(catalog, section), append(errs, err)
	}
	return catalog, errors.Join(errs...)
}

// Find returns what the section has under a name: one tool, a group or nothing.
func (s Section) Find(name string) []*Tool { return s.byName[name] }

// Find returns what a name resolves to, with a group's members replaced by the recipe's own of the same name.
func (c Catalog) Find(name string) []*Tool {
	for i, section := range c {
		found := slices.Clone(section.Find(name))
		for j, member := range found {
			if own := c[:i].Find(member.Name); len(own) == 1 && own[0].Source == FromRecipe {
				found[j] = own[0]
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// Doubt returns the reason why a name that Find lacks might still resolve at run time, or nil.
func (c Catalog) Doubt(name string) *Unknown {
	var doubt *Unknown
	for _, section := range c {
		for _, unknown := range section.Unknown {
			if unknown.Group != "" && (name == unknown.Group || strings.HasPrefix(name, unknown.Group+".")) {
				return &unknown
			}
			if doubt == nil {
				doubt = &unknown
			}
		}
	}
	return doubt
}

// Names lists every name that resolves.
func (c Catalog) Names() []string {
	var names []string
	for _, section := range c {
		names = append(names, slices.Sorted(maps.Keys(section.byName))...)
	}
	return names
}
