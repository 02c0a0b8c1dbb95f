package api_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
)

func TestAMembersSilenceGoesWithTheMembership(t *testing.T) {
	onEach(t, func(_ *testing.T, r *rig) {
		ann, bob := r.as("ann", auth.ScopeMember), r.as("bob", auth.ScopeMember)
		ann.add("api")
		ann.share("api", "bob", "owner")
		for _, c := range []client{ann, bob} {
			c.want(http.StatusCreated, "POST /monitoring/silences", object{"service": "api", "until": time.Now().Add(time.Hour)})
		}
		ann.want(http.StatusOK, "DELETE /monitoring/services/api/members/bob")
		ann.get("/monitoring/silences").lists("createdBy", "ann")
	})
}
