package monitor

// Problem is a kind of trouble that tocsin itself can have.
type Problem string

// The problems that raise a notice.
const (
	ChannelProblem  Problem = "channel"
	LocationProblem Problem = "location"
	ConfigProblem   Problem = "config"
	DatabaseProblem Problem = "database"
)

// Notice is a problem that stands now.
type Notice struct {
	Problem Problem `json:"problem"`
	// About names the channel or the location.
	About  string `json:"about,omitempty"`
	Reason string `json:"reason"`
	Episode
}

// Subject is that of the notice's events.
func (n *Notice) Subject() string { return Event{Problem: n.Problem, About: n.About}.Subject() }

// The types of a notice's events.
const (
	ProblemRaised   EventType = "tocsin.problem"
	ProblemResolved EventType = "tocsin.resolved"
)

// Subject is what the event is about, and so which other events it keeps its
// order with: a service's name, or a notice's key, which no service can have.
func (e Event) Subject() string {
	if e.Problem == "" {
		return e.Service
	}
	return "@" + string(e.Problem) + "/" + e.About
}

// Ends reports whether the event is the end of its subject's bad news.
func (e Event) Ends() bool { return e.Type == ServiceUp || e.Type == ProblemResolved }
