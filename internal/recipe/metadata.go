package recipe

import (
	"cmp"
	"slices"
	"strings"

	"praison/internal/yamldoc"
)

// metadata may hold anything, but a near miss of a key that has an effect is a mistake.
func (d *decoder) metadata(n yamldoc.Node) {
	f := n.Fields()
	d.recipe.Name = cmp.Or(f.Get("name").Text(), d.recipe.Name)
	d.recipe.Description = f.Get("description").Text()
	d.requires(f.Get("requires"))
	for _, entry := range n.Entries() {
		if key := entry.Key(); !isNear(key, "requires") {
			f.Accept(key)
		}
	}
	d.done(f, "metadata")
}

func (d *decoder) requires(n yamldoc.Node) {
	f, needs := n.Fields(), &d.recipe.Requires
	f.Accept("optional_env")
	needs.Env = append(needs.Env, d.names(f.Get("env"))...)
	needs.Tools = append(needs.Tools, d.names(f.Get("tools"))...)
	needs.Programs = append(needs.Programs, d.names(f.Get("external", "programs"))...)
	for _, item := range f.Get("packages").List() { // a version range may hold a comma
		needs.Packages = append(needs.Packages, d.name(item))
	}
	for _, name := range d.names(f.Get("variables")) {
		if d.recipe.declared[name.Name] == nil {
			d.declare(&Variable{Name: name.Name, pos: name.Pos})
		}
		d.recipe.declared[name.Name].mandatory = true
	}
	d.done(f, "requires")
}

// sidecar takes a description from the metadata file beside the recipe. Nothing in that file affects a run.
func (d *decoder) sidecar() {
	if d.recipe.Description != "" || slices.Contains(sidecarNames(), d.source.file) {
		return
	}
	i := slices.IndexFunc(sidecarNames(), d.source.has)
	if i < 0 {
		return
	}
	if doc, err := d.source.read(sidecarNames()[i]); err == nil {
		d.recipe.Description = strings.TrimSpace(doc.Root().Fields().Get("description").Text())
	} else {
		d.warn(d.docs[0].Root().Pos(), "it is only metadata, so the recipe runs without it", "%w", err)
	}
}
