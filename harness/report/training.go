package report

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/qresources"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/harness/pretrain"
	"github.com/thaw/thaw/harness/results"
	"github.com/thaw/thaw/internal/plain"
)

// Training is a stored training, ready to present.
type Training struct {
	spec    string
	content trainingContent
}

type trainingContent interface {
	title() string
	text(page *terminal)
	write(page document)
}

// NewTraining fails if the training's report is not one that its policy makes.
func NewTraining(stored results.Training) (Training, error) {
	t := Training{spec: stored.Policy + ":" + policy.ModelKey + "=" + stored.Model}
	switch stored.Policy {
	case qresources.Name:
		t.content = &resourcesTraining{}
	case thaw.Name:
		t.content = &thawTraining{}
	default:
		return t, fmt.Errorf("the training is of %q, which this Thaw cannot train", stored.Policy)
	}
	return t, json.Unmarshal(stored.Report, t.content)
}

// Text writes the report within 100 columns.
func (t Training) Text(w io.Writer) error {
	var page terminal
	page.title(t.content.title())
	t.content.text(&page)
	return page.writeTo(w)
}

// Publish writes every report of the training into the folder.
func (t Training) Publish(folder *results.Folder) error {
	return publish(folder, func(page document) {
		page.heading(1, t.content.title())
		t.content.write(page)
		page.heading(2, "Use the model")
		page.paragraph("A training does not show that the model saves anything. Compare it with the baseline first:")
		page.command("thaw eval parallel --policy openfaas-rps --policy " + quoted(t.spec))
		writeCommand(page, t.spec)
	})
}

// thawTraining is one of the policy thaw.
type thawTraining struct{ pretrain.Report }

func (r thawTraining) title() string { return "Training of " + r.Policy }

func (r thawTraining) fit() string {
	return fmt.Sprintf("Learned from %s, with a loss of %.3f bits on each.", plain.Plural(r.Minutes, "minute"), r.LossBits)
}

func (r thawTraining) sources() (list []entry) {
	for i, line := range r.Trained {
		if i == 0 {
			list = append(list, entry{"Settings", line})
		} else {
			list = append(list, entry{"Traffic", line})
		}
	}
	return list
}

func (r thawTraining) text(page *terminal) {
	page.entries(r.sources())
	page.paragraph(r.fit())
}

func (r thawTraining) write(page document) {
	page.verdict(r.fit())
	page.heading(2, "What it learned from")
	page.entries(r.sources())
	page.paragraph("The loss is the model's mean surprise at whether a minute has a call, on the minutes that it learned from. It says nothing of other traffic.")
}
