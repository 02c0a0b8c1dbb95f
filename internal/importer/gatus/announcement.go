package gatus

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/monitor"
)

// announcementKinds has a title and an impact for each type.
var announcementKinds = map[string]monitor.Heading{
	"outage":      {Title: "Outage", Impact: monitor.ImpactMajor},
	"warning":     {Title: "Warning", Impact: monitor.ImpactMinor},
	"information": {Title: "Information", Impact: monitor.ImpactNone},
	"operational": {Title: "Operational", Impact: monitor.ImpactNone},
	"none":        {Title: "Announcement", Impact: monitor.ImpactNone},
}

// announcements become written incidents. Gatus does not link them, so an outage or a warning
// is taken to end with the next announcement that says operational.
func (c *converter) announcements(top *block) {
	if !c.public && top.skip("announcements") {
		top.note("announcements are not carried over: Gatus asked for a sign-in, and anyone can read a written incident")
		return
	}
	var posts []importer.Post
	for _, b := range top.list("announcements") {
		kind := cmp.Or(b.text("type"), "none")
		heading, known := announcementKinds[kind]
		at, undated := monitor.ParseTime(b.text("timestamp"))
		archived, message := b.flag("archived", false), b.take("message", yaml.ScalarNode)
		if !known || undated != nil || message == nil {
			b.note("an announcement is not carried over: it lacks a timestamp, a message or a known type")
			continue
		}
		// The text goes into the database, where no variable is looked up.
		post := importer.Post{Heading: heading, At: at.In(time.UTC), Text: strings.ReplaceAll(message.Value, "$$", "$")}
		post.Origin = fmt.Sprintf("gatus/%d/%.8x", post.At.Unix(), sha256.Sum256([]byte(post.Text)))
		if archived || kind == "operational" {
			post.ResolvedAt = post.At
		}
		posts = append(posts, post)
	}
	slices.SortStableFunc(posts, func(a, b importer.Post) int { return b.At.Compare(a.At) })
	var allClear time.Time
	for _, post := range posts {
		if post.Title == announcementKinds["operational"].Title {
			allClear = post.At
		} else if post.Impact != monitor.ImpactNone && post.ResolvedAt.IsZero() {
			post.ResolvedAt = allClear
		}
		c.AddPost("announcements", post)
	}
}
