// Package proof has tests only. They run tocsin's own store, relay and consumer
// as faultwindow actors, in every order of their statements and with connections
// cut at every commit, publish and ack. docs/guarantees.md says which promise
// each one stands for.
//
// An experiment with two actors lists under Unscheduled the statements whose place in the order
// cannot matter to it, with the reason. That is what keeps a complete search small.
package proof
