package page

import (
	"bytes"
	"html/template"
	"regexp"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown has no parser for HTML, which therefore shows as it was typed.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100), util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300), util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500), util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700), util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		parser.WithASTTransformers(util.Prioritized(confine{}, 100)),
	)),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

// Markdown renders someone's text. It can hold links to the web and to mail addresses, and
// nothing that loads or runs.
func Markdown(source string) template.HTML {
	// One long reference, used many times, would make megabytes.
	const growth, slack = 12, 1000
	var out bytes.Buffer
	if err := markdown.Convert([]byte(source), &out); err != nil || out.Len() > growth*len(source)+slack {
		return template.HTML(`<p class="prose">` + template.HTMLEscapeString(source) + `</p>`) //nolint:gosec // It is escaped.
	}
	return template.HTML(out.String()) //nolint:gosec // The renderer escapes text, and confine has been through the links.
}

var safeLink = regexp.MustCompile(`^(?i:https?://|mailto:)`)

// confine turns images into links, other links than safe ones into their text, and headings
// into ones below the page's own.
type confine struct{}

func (confine) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	var nodes []ast.Node
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // Only this could fail it.
		if !entering {
			nodes = append(nodes, n)
		}
		return ast.WalkContinue, nil
	})
	for _, node := range nodes {
		switch n := node.(type) {
		case *ast.Heading:
			n.Level = 4
		case *ast.Image:
			relink(n, n.Destination)
		case *ast.Link:
			relink(n, n.Destination)
		case *ast.AutoLink:
			if n.AutoLinkType == ast.AutoLinkEmail || safeLink.Match(n.URL(reader.Source())) {
				n.SetAttributeString("rel", []byte(linkRel))
			} else {
				n.Parent().ReplaceChild(n.Parent(), n, ast.NewString(n.Label(reader.Source())))
			}
		}
	}
}

const linkRel = "nofollow noopener"

// relink replaces a node with a link around its children, or with those alone.
func relink(n ast.Node, destination []byte) {
	link := ast.NewLink()
	link.Destination = destination
	link.SetAttributeString("rel", []byte(linkRel))
	parent, safe := n.Parent(), safeLink.Match(destination)
	if safe {
		parent.InsertBefore(parent, n, link)
	}
	for child := n.FirstChild(); child != nil; child = n.FirstChild() {
		if safe {
			link.AppendChild(link, child)
		} else {
			parent.InsertBefore(parent, n, child)
		}
	}
	parent.RemoveChild(parent, n)
}
