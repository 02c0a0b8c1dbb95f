// Package e2e tests tocsin as real processes, which it kills, freezes and
// restarts. The tests mostly wait, so run them with -parallel 8.
package e2e
