package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A token reads v1-a2b3Ba-5f3c9e01: the version, the choices, and a digest of the steps. A small
// letter is an actor by position ("z" is followed by "_", for an app's consumers), a number
// repeats it, and a capital puts a fault on the last of those steps.
const (
	tokenVersion  = "v1"
	actorLetters  = "abcdefghijklmnopqrstuvwxyz_"
	faultLetters  = "ABCDE" // in the order of Faults
	maxTokenSteps = 1_000_000
)

var (
	tokenPattern  = regexp.MustCompile(`^` + tokenVersion + `-((?:[a-z_][0-9]{0,6}[A-E]?)*)-([0-9a-f]{8})$`)
	choicePattern = regexp.MustCompile(`([a-z_])([0-9]*)([A-E]?)`)
	otherVersion  = regexp.MustCompile(`^v[0-9]+-`)
)

func encodeToken(trail []decision, digest uint32) string {
	var b strings.Builder
	for i := 0; i < len(trail); {
		n := 1
		for i+n < len(trail) && trail[i+n].actor == trail[i].actor && trail[i+n-1].fault == "" {
			n++
		}
		b.WriteByte(actorLetters[trail[i].actor])
		if n > 1 {
			b.WriteString(strconv.Itoa(n))
		}
		i += n
		if trail[i-1].fault != "" {
			b.WriteByte(faultLetters[slices.Index(Faults(), trail[i-1].fault)])
		}
	}
	return fmt.Sprintf("%s-%s-%08x", tokenVersion, b.String(), digest)
}

func decodeToken(token string) (choices []choice, digest uint32, err error) {
	token = strings.TrimSpace(token)
	parts := tokenPattern.FindStringSubmatch(token)
	if parts == nil {
		if otherVersion.MatchString(token) && !strings.HasPrefix(token, tokenVersion+"-") {
			return nil, 0, fmt.Errorf("the token %.60q is from another version of faultwindow; explore again for a new one", token)
		}
		return nil, 0, fmt.Errorf("%.60q is not a replay token, which looks like v1-ab3a2-5f3c9e01", token)
	}
	for _, m := range choicePattern.FindAllStringSubmatch(parts[1], -1) {
		n := 1
		if m[2] != "" {
			n, err = strconv.Atoi(m[2])
			if err != nil || n == 0 || len(choices)+n > maxTokenSteps {
				return nil, 0, errors.New("the token has an impossible number of steps")
			}
		}
		choices = append(choices, slices.Repeat([]choice{{actor: strings.Index(actorLetters, m[1])}}, n)...)
		if m[3] != "" {
			choices[len(choices)-1].fault = Faults()[strings.Index(faultLetters, m[3])]
		}
	}
	sum, err := strconv.ParseUint(parts[2], 16, 32)
	return choices, uint32(sum), err
}
