package harness

import (
	"context"
	"fmt"
	"strings"
)

// AgentToken runs `tocsin agent-token create` in dir, and returns the variable that gives an agent the token.
func AgentToken(ctx context.Context, dir, database, location string) (variable string, _ error) {
	p, err := Start(Command{Dir: dir, Args: []string{"agent-token", "create", "--location", location, "--database", database}})
	if err != nil {
		return "", err
	}
	if err := p.Wait(ctx); err != nil {
		return "", fmt.Errorf("make an agent's token: %w\n%s", err, p.Log())
	}
	return "TOCSIN_TOKEN=" + strings.TrimSpace(p.Stdout()), nil
}
