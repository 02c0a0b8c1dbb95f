#!/bin/sh
# Uses the shop once, one request after another. It knows nothing of races.
set -eu
token=$(curl -fsS --noproxy '*' -X POST "$APP_URL/users?name=ann")
ask() { curl -fsS --noproxy '*' -o /dev/null -H "Authorization: Bearer $token" -X "$1" "$APP_URL$2"; }

ask POST /deposit
ask POST /deposit
ask POST '/coupons/redeem?code=WELCOME'
ask POST '/gift-cards/redeem?code=BIRTHDAY'
ask POST /withdraw
ask POST /spend
ask GET /balance
ask POST /orders
ask POST /orders/1/ship
ask POST /orders
ask POST /orders/2/cancel
ask POST '/wish-lists?name=books'
ask POST '/labels?name=urgent'
