CREATE TABLE users (id serial PRIMARY KEY, name text UNIQUE NOT NULL, token text NOT NULL, balance int NOT NULL DEFAULT 0);
CREATE TABLE coupons (code text PRIMARY KEY, value int NOT NULL, used bool NOT NULL DEFAULT false);
CREATE TABLE gift_cards (LIKE coupons INCLUDING ALL);
CREATE TABLE orders (id serial PRIMARY KEY, user_id int NOT NULL REFERENCES users, status text NOT NULL DEFAULT 'new');
CREATE TABLE parcels (order_id int PRIMARY KEY REFERENCES orders);
CREATE TABLE wish_lists (user_id int REFERENCES users, name text, PRIMARY KEY (user_id, name));
CREATE TABLE labels (LIKE wish_lists INCLUDING ALL);

INSERT INTO coupons VALUES ('WELCOME', 10);
INSERT INTO gift_cards VALUES ('BIRTHDAY', 25);
