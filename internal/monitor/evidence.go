package monitor

import "time"

// Phases is how long each part of a check took, in milliseconds, over all its requests.
type Phases struct {
	DNS       float32 `json:"dnsMs,omitempty"`
	Connect   float32 `json:"connectMs,omitempty"`
	TLS       float32 `json:"tlsMs,omitempty"`
	FirstByte float32 `json:"firstByteMs,omitempty"`
	Body      float32 `json:"bodyMs,omitempty"`
}

// Phase is one of the Phases.
type Phase struct {
	// Key is for programs, and Label for people.
	Key, Label   string
	Milliseconds float32
}

// Duration is how long the phase took.
func (p Phase) Duration() time.Duration {
	return time.Duration(float64(p.Milliseconds) * float64(time.Millisecond)).Round(time.Microsecond)
}

// List has the phases in their order.
func (p Phases) List() [5]Phase {
	return [...]Phase{
		{"dns", "DNS", p.DNS}, {"connect", "Connect", p.Connect}, {"tls", "TLS", p.TLS},
		{"first_byte", "First byte", p.FirstByte}, {"body", "Body", p.Body},
	}
}

// Readings are what every check measures for the metrics. No row keeps them.
type Readings struct {
	Phases Phases `json:"phases,omitzero"`
	// These are Unix times, and zero if the check saw none.
	CertificateExpires int64 `json:"certificateExpires,omitempty"`
	DomainExpires      int64 `json:"domainExpires,omitempty"`
}

// Trace is how far a check got.
type Trace struct {
	// Address is the last that the check reached or tried.
	Address string       `json:"address,omitempty"`
	Phases  Phases       `json:"phases"`
	Steps   []StepResult `json:"steps,omitempty"`
}

// StepResult is what became of one step of a flow.
type StepResult struct {
	Name string `json:"name"`
	// Status is empty for a step that was not run.
	Status     Status `json:"status,omitempty"`
	HTTPStatus int    `json:"httpStatus,omitempty"`
	DurationMs int64  `json:"durationMs"`
	Reason     string `json:"reason,omitempty"`
}

// MaxKeptBody is how many bytes of a body a Response has.
const MaxKeptBody = 4 << 10

// Response is what a target answered, without secrets.
type Response struct {
	// Step is the step of a flow that got the answer.
	Step string `json:"step,omitempty"`
	// Status is that of HTTP.
	Status  int      `json:"status,omitempty"`
	Headers []Header `json:"headers,omitempty"`
	Body    string   `json:"body,omitempty"`
	// BodyCut is set if the body went on.
	BodyCut      bool          `json:"bodyCut,omitempty"`
	Certificates []Certificate `json:"certificates,omitempty"`
}

func (r *Response) textBytes() int {
	n := len(r.Body)
	for _, h := range r.Headers {
		n += len(h.Name) + len(h.Value)
	}
	for _, c := range r.Certificates {
		n += len(c.Subject) + len(c.Issuer) + len(c.Names) + len(c.SHA256)
	}
	return n
}

// Header is one line of a response's head.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Certificate describes one of those that a server presented.
type Certificate struct {
	Subject   string    `json:"subject"`
	Issuer    string    `json:"issuer"`
	Names     string    `json:"names,omitempty"`
	NotBefore time.Time `json:"notBefore"`
	NotAfter  time.Time `json:"notAfter"`
	SHA256    string    `json:"sha256"`
}

// Evidence is all that one check saw.
type Evidence struct {
	CheckedAt time.Time `json:"checkedAt"`
	Location  string    `json:"location"`
	Trace
	Conditions []Observation `json:"conditions,omitempty"`
	Response   *Response     `json:"response,omitempty"`
}

// Evidence is nil for a result that has no Trace, such as a job's.
func (r *Result) Evidence() *Evidence {
	if r.Detail.Trace == nil {
		return nil
	}
	return &Evidence{r.CheckedAt, r.Location, *r.Detail.Trace, r.Detail.Conditions, r.Response}
}

// ConditionsOf lists what the conditions of one step saw, or with "" the service's own.
func (e *Evidence) ConditionsOf(step string) (seen []Observation) {
	for _, o := range e.Conditions {
		if o.Step == step {
			seen = append(seen, o)
		}
	}
	return seen
}
