package auth

import (
	"context"
	"fmt"
	"regexp"

	"github.com/tocsin/tocsin/internal/config"
)

// One tenant of Microsoft Entra ID has an issuer for each version of its tokens. The
// API's registration chooses the version of access tokens, whichever signs people in.
const (
	entraLogin  = "https://login.microsoftonline.com/"
	entraLegacy = "https://sts.windows.net/"
)

var entraIssuer = regexp.MustCompile(`^https://(?:login\.microsoftonline\.com/([0-9a-f-]{36})/v2\.0|sts\.windows\.net/([0-9a-f-]{36})/)$`)

func isEntra(issuer string) bool { return entraIssuer.MatchString(issuer) }

// issuerNames returns an issuer, and after it any other name that the same one goes by.
func issuerNames(issuer string) []string {
	switch tenant := entraIssuer.FindStringSubmatch(issuer); {
	case tenant == nil:
		return []string{issuer}
	case tenant[1] != "":
		return []string{issuer, entraLegacy + tenant[1] + "/"}
	default:
		return []string{issuer, entraLogin + tenant[2] + "/v2.0"}
	}
}

// discoveryBase is where an issuer's settings are. Those of Entra's version 1 are not under its name.
func discoveryBase(issuer string) string {
	if tenant := entraIssuer.FindStringSubmatch(issuer); tenant != nil && tenant[2] != "" {
		return entraLogin + tenant[2]
	}
	return issuer
}

// checkOverage refuses claims from which the provider left out one that decides rights, as
// Entra does with more than 200 groups. Taking it as empty would demote the person.
func (a *Authority) checkOverage(ctx context.Context, claims map[string]any, s config.Auth) error {
	elsewhere, _ := claims["_claim_names"].(map[string]any)
	hasGroups := holds(claims["hasgroups"], "true")
	if len(elsewhere) == 0 && !hasGroups {
		return nil
	}
	missing, err := a.missingClaims(ctx, claims, s)
	for _, name := range missing {
		if elsewhere[name] != nil || name == "groups" && hasGroups {
			return Refusal(fmt.Sprintf("the identity provider left out the claim %q, which decides rights here, as Entra does for someone in more than 200 groups: "+
				"an admin must have it send only the groups that are assigned to the application, or use app roles", name))
		}
	}
	return err
}
