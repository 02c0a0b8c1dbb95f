package web

import "net/http"

func openRoutes() map[string]handler {
	return map[string]handler{
		"/": func(*visit) error { return refusal{http.StatusNotFound, "there is no such page"} },

		"GET /acknowledge/{token...}":  acknowledgeByLink,
		"POST /acknowledge/{token...}": acknowledgeByLink,

		"GET /signin":               signInPage,
		"POST /signin":              signIn,
		"GET /signin/link":          redeemLink,
		"GET /signin/invitation":    invitation,
		"POST /signin/invitation":   invitation,
		"GET /signin/oidc":          beginOIDC,
		"GET /signin/oidc/callback": finishOIDC,
	}
}

// The forms for new things are under /new, since "new" is a name that a service,
// a channel or a window may have.
func signedInRoutes() map[string]handler {
	return map[string]handler{
		"GET /{$}":      dashboard,
		"GET /archive":  archive,
		"POST /signout": signOut,

		"GET /new/service":              editService,
		"POST /new/service":             editService,
		"GET /services/{name}/edit":     editService,
		"POST /services/{name}/edit":    editService,
		"GET /services/{name}/rename":   renameService,
		"POST /services/{name}/rename":  renameService,
		"POST /services/{name}/pause":   pauseService(true),
		"POST /services/{name}/resume":  pauseService(false),
		"POST /services/{name}/archive": archiveService,
		"POST /services/{name}/restore": restoreService,
		"POST /services/{name}/silence": silenceService,

		"GET /services/{name}":                tab("overview", overview),
		"GET /services/{name}/history":        tab("history", checkHistory),
		"GET /services/{name}/output":         tab("output", jobOutput),
		"GET /services/{name}/incidents":      tab("incidents", incidents),
		"GET /services/{name}/incidents/{id}": tab("incident", incident),
		"GET /services/{name}/deliveries":     tab("deliveries", deliveries),
		"GET /services/{name}/members":        tab("members", members),
		"GET /services/{name}/export":         export,

		"POST /services/{name}/incidents/{id}/acknowledge":         acknowledge,
		"POST /services/{name}/incidents/{id}/notes":               addNote,
		"POST /services/{name}/incidents/{id}/notes/{note}/delete": deleteNote,
		"POST /services/{name}/deliveries/{id}/resend":             resend,
		"POST /services/{name}/members":                            setMember,
		"POST /services/{name}/members/remove":                     removeMember,

		"GET /channels":                channels,
		"GET /new/channel":             editChannel,
		"POST /new/channel":            editChannel,
		"GET /channels/{name}":         editChannel,
		"POST /channels/{name}":        editChannel,
		"POST /channels/{name}/test":   testChannel,
		"POST /channels/{name}/delete": deleteChannel,

		"GET /timeline":                                 timeline,
		"GET /report":                                   reportPage,
		"GET /services/{name}/corrections":              correct,
		"POST /services/{name}/corrections":             correct,
		"POST /services/{name}/corrections/{id}/delete": takeBackCorrection,

		"GET /on-call":                                 onCall,
		"GET /new/route":                               editRoute,
		"POST /new/route":                              editRoute,
		"GET /routes/{name}":                           editRoute,
		"POST /routes/{name}":                          editRoute,
		"POST /routes/{name}/delete":                   deleteRoute,
		"GET /new/rotation":                            editRotation,
		"POST /new/rotation":                           editRotation,
		"GET /rotations/{name}":                        editRotation,
		"POST /rotations/{name}":                       editRotation,
		"POST /rotations/{name}/delete":                deleteRotation,
		"GET /rotations/{name}/overrides":              addOverride,
		"POST /rotations/{name}/overrides":             addOverride,
		"POST /rotations/{name}/overrides/{id}/delete": deleteOverride,

		"GET /parked":               parked,
		"POST /parked/resend":       resendAllParked,
		"POST /parked/discard":      discardAllParked,
		"POST /parked/{id}/resend":  resendParked,
		"POST /parked/{id}/discard": discardParked,

		"GET /locations":                locations,
		"POST /locations/tokens":        createAgentToken,
		"POST /locations/tokens/revoke": revokeAgentToken,

		"GET /maintenance":                maintenance,
		"GET /new/maintenance":            editWindow,
		"POST /new/maintenance":           editWindow,
		"GET /maintenance/{name}":         editWindow,
		"POST /maintenance/{name}":        editWindow,
		"POST /maintenance/{name}/delete": deleteWindow,
		"POST /silences/{id}/end":         endSilence,

		"GET /people":               people,
		"POST /people/invite":       invite,
		"POST /people/reinvite":     reinvite,
		"GET /people/admin":         listIssued(false),
		"POST /people/admin":        setAdmin,
		"GET /people/remove":        listIssued(true),
		"POST /people/remove":       removeAccount,
		"POST /people/readmit":      readmit,
		"POST /people/links/revoke": revokeLink,

		"GET /access":                accessRules,
		"GET /new/access":            editAccessRule,
		"POST /new/access":           editAccessRule,
		"GET /access/{name}":         editAccessRule,
		"POST /access/{name}":        editAccessRule,
		"POST /access/{name}/delete": deleteAccessRule,
		"GET /audit":                 auditLog,

		"GET /account":                account,
		"POST /account/password":      setPassword,
		"POST /account/tokens":        createToken,
		"POST /account/tokens/revoke": revokeToken,
	}
}
