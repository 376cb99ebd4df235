package tools

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Catalog is what a registry's sources hold, in resolution order. It is for looking, not for calling.
type Catalog []Place

// Place is one source's part of a Catalog.
type Place struct {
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
		var place Place
		var err error
		place.Kind, place.Label = source.Origin()
		if load {
			place.Tools, err = source.Open(ctx, nil)
		} else {
			place.Listing, err = source.List(ctx)
		}
		place.Tools = label(place.Tools, place.Kind)
		place.byName = index(place.Tools)
		catalog, errs = append(catalog, place), append(errs, err)
	}
	return catalog, errors.Join(errs...)
}

// Find returns what the place has under a name: one tool, a group or nothing.
func (p Place) Find(name string) []*Tool { return p.byName[name] }

// Find returns what a name resolves to, with a group's members replaced by the recipe's own of the same name.
func (c Catalog) Find(name string) []*Tool {
	for i, place := range c {
		found := slices.Clone(place.Find(name))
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
	for _, place := range c {
		for _, unknown := range place.Unknown {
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
	for _, place := range c {
		names = append(names, slices.Sorted(maps.Keys(place.byName))...)
	}
	return names
}
