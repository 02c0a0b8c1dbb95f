package web

import (
	"maps"
	"slices"
)

// Patterns lists those of every page.
func Patterns() []string {
	return slices.Concat(slices.Collect(maps.Keys(openRoutes())), slices.Collect(maps.Keys(signedInRoutes())), slices.Collect(maps.Keys(statusPageRoutes())))
}
