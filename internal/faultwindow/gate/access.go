package gate

// An Access is the ways in which a step uses something.
type Access uint8

// Each kind of access conflicts with those that its comment names, and they with it.
const (
	Read   Access = 1 << iota // sees what is committed; Write and Signal
	Lock                      // a lock, or a write that is not committed yet; Lock and Write
	Write                     // every kind
	Signal                    // a change that commutes with others like it; Read and Write
)

func (a Access) conflicts(b Access) bool {
	oneWay := func(a, b Access) bool { return a&Write != 0 && b != 0 || a&b&Lock != 0 || a&Read != 0 && b&Signal != 0 }
	return oneWay(a, b) || oneWay(b, a)
}

// Accesses has how a step uses each thing, by the names of a Footprint and some of its own. Two steps
// whose accesses do not conflict have the same effects in either order.
type Accesses map[string]Access

// Names that several packages use.
const (
	// Clock is written by a step that reads the time, since two readings can be compared later.
	Clock = "(clock)"
	// Snapshots is read by a step that takes one to read from later, and signalled by each commit of a write.
	Snapshots = "(snapshots)"
	// Broker stands for all queues at once. Dead letters, prefetch limits and the turns among
	// consumers tie them together.
	Broker = "(broker)"
)

// Conflicts reports whether the order of two steps could matter. What is Unknown conflicts with everything.
func (a Accesses) Conflicts(b Accesses) bool {
	if a[Unknown] != 0 || b[Unknown] != 0 {
		return true
	}
	for name, access := range a {
		if access.conflicts(b[name]) {
			return true
		}
	}
	return false
}

// Add widens a by b, and reports whether that changed it.
func (a Accesses) Add(b Accesses) (grew bool) {
	for name, access := range b {
		grew = grew || access&^a[name] != 0
		a[name] |= access
	}
	return grew
}
