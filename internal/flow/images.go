package flow

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

// ImageExchange is the name of an image's download in a recording.
const ImageExchange = "images"

// Attachment is an image that the caller gave as a variable.
type Attachment struct {
	tools.Image
	Label  string `json:"label"`            // the variable's text; a task whose prompt holds it gets the image
	Unused bool   `json:"unused,omitempty"` // no text of the recipe names the variable, so every task gets the image
}

// imagesKey holds the attachments of a step that may call a recipe.
type imagesKey struct{}

// callersImages returns the images that a called recipe's arguments may stand for. Only a label brings one into a prompt.
func callersImages(ctx context.Context) []Attachment {
	images, _ := ctx.Value(imagesKey{}).([]Attachment)
	images = slices.Clone(images)
	for i := range images {
		images[i].Unused = false
	}
	return images
}

// images returns the caller's images that a task asks for, then those that it lists itself.
func (w *walker) images(ctx context.Context, task *recipe.Task, lookup template.Lookup, prompt string) ([]tools.Image, error) {
	var listed []recipe.Name
	for _, text := range task.Images {
		value, err := text.Value(lookup)
		if err != nil {
			return nil, failed(err)
		}
		var names []string
		if json.Unmarshal([]byte(value.Text), &names) != nil { // it is no list, so it is one name
			names = []string{value.Text}
		}
		w.guard.Vouch(text.Preview(w.trusted))
		for _, name := range names {
			listed = append(listed, recipe.Name{Name: name, Pos: text.Pos})
		}
	}
	var images []tools.Image
	for _, attached := range slices.Concat(w.Images, w.looped) {
		wanted := attached.Unused || strings.Contains(prompt, attached.Label)
		for i, name := range listed {
			if name.Name == attached.Label {
				wanted, listed[i].Name = true, ""
			}
		}
		if wanted {
			images = append(images, attached.Image)
		}
	}
	for _, name := range listed {
		if name.Name == "" {
			continue
		}
		image, err := w.image(ctx, name.Name)
		if err != nil {
			return nil, fault.New(fault.StatusOf(err), "images: %w", err).At(name.Pos)
		}
		images = append(images, image)
	}
	return images, nil
}

func (w *walker) image(ctx context.Context, name string) (tools.Image, error) {
	read := func() ([]byte, error) { return w.read(name, files.MaxImage) }
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		read = func() ([]byte, error) {
			return tools.Outside(ctx, w.agents.Tools, ImageExchange, tools.Network, name, func() ([]byte, error) { return w.download(ctx, name) })
		}
	} else {
		defer w.guard.SawPrivate()
	}
	data, err := read()
	if err != nil {
		return tools.Image{}, err
	}
	mime := files.ImageType(data)
	if mime == "" {
		return tools.Image{}, fault.New(fault.Invalid, "%s is not a PNG, JPEG, GIF or WebP image", name)
	}
	return tools.Image{MIME: mime, Data: data}, nil
}

func (w *walker) download(ctx context.Context, link string) ([]byte, error) {
	if err := w.guard.CheckURL(link); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, tools.DefaultTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return nil, err
	}
	response, err := w.guard.HTTP().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fault.New(fault.Failed, "%s answered %s", link, response.Status)
	}
	return plaintext.ReadAtMost(response.Body, link, files.MaxImage)
}
