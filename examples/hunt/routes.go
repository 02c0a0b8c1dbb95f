package main

var routes = map[string]func(*call) any{
	"POST /coupons/redeem":     redeemCoupon, // races with itself
	"POST /withdraw":           withdraw,     // races with itself
	"POST /wish-lists":         addWishList,  // races with itself
	"POST /orders/{id}/ship":   ship,         // races with cancel
	"POST /orders/{id}/cancel": cancel,

	"POST /gift-cards/redeem": redeemGiftCard,
	"POST /spend":             spend,
	"POST /labels":            addLabel,
	"POST /deposit":           deposit,
	"POST /orders":            order,
	"POST /users":             signUp,
	"GET /balance":            balance,
}

// ifFixed returns the words that close a race.
func ifFixed(sql string) string {
	if *fixed {
		return sql
	}
	return ""
}

func credit(c *call, amount int) (now int) {
	c.scan(&now, "UPDATE users SET balance = balance + $2 WHERE id = $1 RETURNING balance", c.user, amount)
	return now
}

// Two requests can both find the coupon unused.
func redeemCoupon(c *call) any {
	var value int
	c.scan(&value, "SELECT value FROM coupons WHERE code = $1 AND NOT used"+ifFixed(" FOR UPDATE"), c.FormValue("code"))
	c.exec("UPDATE coupons SET used = true WHERE code = $1", c.FormValue("code"))
	return credit(c, value)
}

func redeemGiftCard(c *call) any {
	var value int
	c.scan(&value, "SELECT value FROM gift_cards WHERE code = $1 AND NOT used", c.FormValue("code"))
	c.scan(&value, "UPDATE gift_cards SET used = true WHERE code = $1 AND NOT used RETURNING value", c.FormValue("code"))
	return credit(c, value)
}

// It writes back a balance that may have changed since it was read.
func withdraw(c *call) any { return pay(c, ifFixed(" FOR UPDATE")) }

func spend(c *call) any { return pay(c, " FOR UPDATE") }

func pay(c *call, lock string) int {
	var before int
	c.scan(&before, "SELECT balance FROM users WHERE id = $1 AND balance >= 30"+lock, c.user)
	c.exec("UPDATE users SET balance = $2 WHERE id = $1", c.user, before-30)
	return before - 30
}

// The second insert breaks the primary key, and the user gets a 500.
func addWishList(c *call) any { return addName(c, "wish_lists", ifFixed(" ON CONFLICT DO NOTHING")) }

func addLabel(c *call) any { return addName(c, "labels", " ON CONFLICT DO NOTHING") }

func addName(c *call, table, onConflict string) (name string) {
	c.scan(&name, "SELECT $2::text WHERE NOT EXISTS (SELECT FROM "+table+" WHERE user_id = $1 AND name = $2)", c.user, c.FormValue("name"))
	c.scan(&name, "INSERT INTO "+table+" VALUES ($1, $2)"+onConflict+" RETURNING name", c.user, name)
	return name
}

// Each of ship and cancel can be done twice without harm. Together they send a cancelled order.
func ship(c *call) any {
	id := newOrder(c)
	c.exec("INSERT INTO parcels VALUES ($1) ON CONFLICT DO NOTHING", id)
	c.exec("UPDATE orders SET status = 'shipped' WHERE id = $1", id)
	return "shipped"
}

func cancel(c *call) any {
	c.exec("UPDATE orders SET status = 'cancelled' WHERE id = $1", newOrder(c))
	return "cancelled"
}

func newOrder(c *call) (id int) {
	c.scan(&id, "SELECT id FROM orders WHERE id = $1 AND user_id = $2 AND status = 'new'"+ifFixed(" FOR UPDATE"), c.PathValue("id"), c.user)
	return id
}

func deposit(c *call) any { return credit(c, 50) }

func order(c *call) any {
	var id int
	c.scan(&id, "INSERT INTO orders (user_id) VALUES ($1) RETURNING id", c.user)
	return id
}

func balance(c *call) any {
	var n int
	c.scan(&n, "SELECT balance FROM users WHERE id = $1", c.user)
	return n
}
