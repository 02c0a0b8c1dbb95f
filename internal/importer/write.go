package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/config"
)

// Write writes the config to out, and to report the notes, a count and the
// variables that the config needs.
func (d *Draft) Write(out, report io.Writer) error {
	if err := d.mend("settings", &d.Settings, &d.Settings); err != nil {
		return err
	}
	document := sequence(slices.Concat(d.Settings.root.Content, d.channels, d.services, d.windows, d.pages)...)
	needed := strings.Join(slices.Compact(slices.Sorted(slices.Values(variables(document)))), " ")
	var b bytes.Buffer
	if needed != "" {
		fmt.Fprintf(&b, "# Needs these environment variables: %s\n", needed)
	}
	if err := errors.Join(
		section(&b, "", yaml.MappingNode, d.Settings.root.Content),
		section(&b, "channels", yaml.MappingNode, d.channels),
		section(&b, "services", yaml.SequenceNode, d.services),
		section(&b, "maintenance", yaml.SequenceNode, d.windows),
		section(&b, "status-pages", yaml.MappingNode, d.pages),
	); err != nil {
		return err
	}
	if len(d.services) == 0 {
		b.WriteString("services: []\n")
	}
	if _, err := b.WriteTo(out); err != nil {
		return err
	}
	_, err := report.Write(d.report(needed))
	return err
}

// section writes the nodes under a key, or at the top. It does so in batches, since
// the encoder holds many times the size of what it is given.
func section(b *bytes.Buffer, key string, kind yaml.Kind, nodes []*yaml.Node) error {
	const batchSize = 100 // Even, to keep a key with its value.
	indent := ""
	if key != "" && len(nodes) > 0 {
		indent = "  "
		b.WriteString(key + ":\n")
	}
	for batch := range slices.Chunk(nodes, batchSize) {
		text, err := yaml.Dump(&yaml.Node{Kind: kind, Content: batch},
			yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithUnicode(true))
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			if line != "\n" {
				b.WriteString(indent)
			}
			b.WriteString(line)
		}
	}
	return nil
}

func (d *Draft) report(needed string) []byte {
	const fewSubjects = 4
	var b bytes.Buffer
	for _, note := range d.notes {
		// Behind a long list of names, the note itself would be lost.
		if subjects := d.subjects[note]; len(subjects) > fewSubjects {
			fmt.Fprintf(&b, "%d times: %s (%s)\n", len(subjects), note, join(subjects))
		} else {
			fmt.Fprintf(&b, "%s: %s\n", join(subjects), note)
		}
	}
	fmt.Fprintf(&b, "Services: %d converted, %d left out. Channels: %d. Maintenance windows: %d.\n",
		len(d.services), d.leftOut, len(d.channels)/2, len(d.windows))
	if needed != "" {
		fmt.Fprintf(&b, "Set these environment variables for tocsin: %s\n", needed)
	}
	return b.Bytes()
}

// join lists subjects without repeating the word before their names.
func join(subjects []string) string {
	var parts []string
	last := ""
	for _, subject := range subjects {
		kind, name, named := strings.Cut(subject, ` "`)
		if named && kind == last {
			subject = `"` + name
		}
		parts, last = append(parts, subject), kind
	}
	return strings.Join(parts, ", ")
}

func variables(n *yaml.Node) []string {
	names := config.Variables(n.Value)
	for _, child := range n.Content {
		names = append(names, variables(child)...)
	}
	return names
}
