// Tocsin is an uptime monitor that keeps all of its history and lets no outage go unheard.
package main

import "github.com/tocsin/tocsin/internal/cli"

func main() { cli.Exit() }
