package probe

import (
	"net/http"

	"github.com/icholy/digest"

	"github.com/tocsin/tocsin/internal/secret"
)

// send makes one request with the check's cookies, and again if it is challenged to log in
// in another way. A target that has asked for Digest is not offered Basic at later checks,
// since a device counts that as a failed login.
func (a *attempt) send(request *http.Request) (*http.Response, error) {
	first := request
	if a.wantsDigest.Load() && a.hasOwnLogin(request) {
		first = request.Clone(request.Context())
		first.Header.Del("Authorization")
	}
	response, err := a.roundTrip(a.cookies.addTo(first))
	if err != nil || response.StatusCode != http.StatusUnauthorized || !a.hasOwnLogin(request) {
		return response, err
	}
	answer, isDigest := a.answerDigest(request, response)
	if wantedDigest := a.wantsDigest.Swap(isDigest); !isDigest && !wantedDigest {
		return response, nil
	}
	a.cookies.keep(request, response)
	_ = response.Body.Close()
	again := request.Clone(request.Context())
	if isDigest {
		again.Header.Set("Authorization", answer)
	}
	if again.GetBody != nil {
		again.Body, _ = again.GetBody() // It reads from memory.
	}
	return a.roundTrip(a.cookies.addTo(again))
}

// hasOwnLogin is false once a header has replaced the user's login, or a redirect has dropped it.
func (a *attempt) hasOwnLogin(request *http.Request) bool {
	return a.target.User != nil && request.Header.Get("Authorization") == "Basic "+secret.Basic(a.target.User)
}

func (a *attempt) answerDigest(request *http.Request, response *http.Response) (authorization string, ok bool) {
	challenge, err := digest.FindChallenge(response.Header)
	if err != nil {
		return "", false
	}
	password, _ := a.target.User.Password()
	credentials, err := digest.Digest(challenge, digest.Options{
		Method: request.Method, URI: request.URL.RequestURI(), GetBody: request.GetBody, Count: 1,
		Username: a.target.User.Username(), Password: password,
	})
	if err != nil {
		return "", false
	}
	return credentials.String(), true
}
