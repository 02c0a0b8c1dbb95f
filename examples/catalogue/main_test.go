package catalogue

import (
	"context"
	"log"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/servers/neighbourtest"
)

// TestMain runs the whole catalogue beside another database, role and virtual host, and fails if
// they have changed. Your own tests need no TestMain.
func TestMain(m *testing.M) {
	neighbour, err := neighbourtest.MoveIn(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := neighbour.MoveOut(context.Background()); err != nil {
		log.Fatal(err)
	}
}
