package storetest

import (
	"time"

	"github.com/tocsin/tocsin/internal/store"
)

// A test may hold a statement back, or share its cores with many others. The tests of whole
// processes keep the real limit.
func init() { store.IdleLimit = time.Minute }
