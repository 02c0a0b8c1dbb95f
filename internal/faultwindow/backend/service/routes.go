package service

import (
	"fmt"
	"net/http"
	"strings"
)

// Routes is a stand-in with a handler for each pattern of http.ServeMux, such as "POST /charges/{id}".
// A call that none of them matches breaks the experiment.
type Routes struct{ mux http.ServeMux }

// Add refuses a pattern that is malformed, or is the same as an earlier one.
func (r *Routes) Add(pattern string, handler http.Handler) (err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%.60q is not a method and a path such as POST /charges/{id}, or is given twice", pattern)
		}
	}()
	if strings.HasSuffix(pattern, "/") {
		pattern += "{$}" // and not all paths below
	}
	r.mux.Handle(pattern, handler)
	return nil
}

func (r *Routes) has(request *http.Request) bool {
	_, pattern := r.mux.Handler(request)
	return pattern != ""
}

func (r *Routes) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if !r.has(request) {
		panic("it has no reply for that")
	}
	r.mux.ServeHTTP(w, request)
}
