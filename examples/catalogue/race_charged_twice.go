package catalogue

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
)

// checkOut is wrong. When the answer is lost, the provider may have made the charge, and the retry
// makes another.
func checkOut(ctx context.Context, db *pgxpool.Pool, provider string) error {
	return chargeAndMark(ctx, db, provider, rand.Text)
}

// checkOutWithKey is right: the key comes from the order, so the provider knows a repeat.
func checkOutWithKey(ctx context.Context, db *pgxpool.Pool, provider string) error {
	return chargeAndMark(ctx, db, provider, func() string { return "order-1" })
}

func chargeAndMark(ctx context.Context, db *pgxpool.Pool, provider string, key func() string) error {
	err := postCharge(ctx, provider, key())
	if err != nil {
		err = postCharge(ctx, provider, key())
	}
	if err != nil {
		return err
	}
	_, err = db.Exec(ctx, "UPDATE orders SET paid = true WHERE id = 1")
	return err
}

func postCharge(ctx context.Context, provider, key string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, provider+"/charges", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the provider answered %s", response.Status)
	}
	return nil
}
