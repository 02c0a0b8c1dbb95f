package monitor

import "slices"

// Match chooses services. All of its parts that are given must hold, so an empty one
// chooses every service.
type Match struct {
	Labels   map[string]string `json:"labels,omitempty"   yaml:"labels,omitempty"`
	Groups   []string          `json:"groups,omitempty"   yaml:"groups,omitempty"`
	Services []string          `json:"services,omitempty" yaml:"services,omitempty"`
}

// IsZero reports whether the match chooses every service.
func (m Match) IsZero() bool { return len(m.Labels)+len(m.Groups)+len(m.Services) == 0 }

// Covers reports whether the match chooses the service.
func (m Match) Covers(s *Service) bool {
	if len(m.Labels) > len(s.Labels) ||
		len(m.Groups) > 0 && !slices.Contains(m.Groups, s.Group) || len(m.Services) > 0 && !slices.Contains(m.Services, s.Name) {
		return false
	}
	for name, value := range m.Labels {
		if own, has := s.Labels[name]; !has || own != value {
			return false
		}
	}
	return true
}
