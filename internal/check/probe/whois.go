package probe

import (
	"context"
	"errors"
	"time"

	"github.com/TwiN/whois"
)

// askWHOIS asks IANA for the registry's WHOIS server, and that for the domain's end. The
// library takes no context, so it is left to its own time limits when ctx ends.
func askWHOIS(ctx context.Context, domain string) (time.Time, error) {
	var record *whois.Response
	done := make(chan error, 1)
	go func() {
		err := errors.New("the answer cannot be read")
		defer func() {
			_ = recover() // It slices past the end of an answer that breaks off.
			done <- err
		}()
		record, err = whois.NewClient().QueryAndParse(domain)
	}()
	select {
	case <-ctx.Done():
		return time.Time{}, errors.New("no answer in time")
	case err := <-done:
		if err != nil {
			return time.Time{}, err
		}
		return record.ExpirationDate, nil
	}
}
