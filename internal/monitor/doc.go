// Package monitor is the domain: what a service, a result, an incident and an
// event are. It does no I/O.
package monitor
