package notify

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
)

const maxFilledBytes = 1 << 20

type escaper func(string) (string, error)

// fill runs a template, passing whatever an action prints through escape.
func fill(text string, values fields, escape escaper) (string, error) {
	printed := 0
	funcs := template.FuncMap{"escape": func(value any) (string, error) {
		s := fmt.Sprint(value)
		printed += len(s)
		if printed > maxFilledBytes {
			return "", errors.New("the template prints more than 1 MiB")
		}
		return escape(s)
	}}
	// Each of these would escape twice, and a chain of them doubles its text.
	for _, name := range []string{"html", "js", "urlquery", "print", "printf", "println"} {
		funcs[name] = func(...any) (string, error) { return "", errors.New("not available: values are escaped for you") }
	}
	t, err := template.New("").Option("missingkey=zero").Funcs(funcs).Parse(text)
	if err != nil {
		return "", err
	}
	if t.Tree == nil {
		return "", errors.New("the template prints nothing")
	}
	if err := escapeActions(t.Root); err != nil {
		return "", err
	}
	var out strings.Builder
	err = t.Execute(&out, values)
	return out.String(), err
}

// escapeActions ends each pipeline that prints with a call of escape. It refuses
// loops, calls and variables, with which a short template could run for ever or
// fill the memory.
func escapeActions(list *parse.ListNode) error {
	if list == nil {
		return nil
	}
	unsupported := errors.New("a template may have {{.Field}}, {{if}}, {{else}} and {{end}}, but no loop, variable or other template")
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
		case *parse.ActionNode:
			if len(n.Pipe.Decl) > 0 {
				return unsupported
			}
			call := &parse.CommandNode{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("escape")}}
			n.Pipe.Cmds = append(n.Pipe.Cmds, call)
		case *parse.IfNode:
			if len(n.Pipe.Decl) > 0 {
				return unsupported
			}
			if err := cmp.Or(escapeActions(n.List), escapeActions(n.ElseList)); err != nil {
				return err
			}
		default:
			return unsupported
		}
	}
	return nil
}
