CREATE TABLE customers (
    id INT UNSIGNED PRIMARY KEY,
    email VARCHAR(100) NOT NULL,
    country CHAR(2) NOT NULL,
    joined DATE NOT NULL
);

CREATE TABLE products (
    sku VARCHAR(12) PRIMARY KEY,
    name VARCHAR(60) NOT NULL,
    price DECIMAL(8, 2) NOT NULL,
    details JSON
);

CREATE TABLE orders (
    id BIGINT PRIMARY KEY,
    customer_id INT UNSIGNED NOT NULL,
    sku VARCHAR(12) NOT NULL,
    status ENUM('new', 'paid', 'shipped', 'returned') NOT NULL,
    total DECIMAL(10, 2) NOT NULL,
    placed_at DATETIME NOT NULL
);

INSERT INTO customers
SELECT seq, CONCAT('customer', seq, '@example.com'), ELT(1 + seq % 5, 'BR', 'DE', 'IN', 'JP', 'US'),
       DATE'2020-01-01' + INTERVAL seq % 1400 DAY
FROM seq_1_to_20000;

INSERT INTO products
SELECT CONCAT('SKU-', seq),
       CONCAT(ELT(1 + seq % 3, 'Oak', 'Steel', 'Linen'),
              ELT(1 + seq % 4, ' desk', ' lamp', ' chair', ' shelf')),
       5 + seq * 37 % 20000 / 100, JSON_OBJECT('grams', 100 + seq * 13 % 9000)
FROM seq_1_to_500;

INSERT INTO orders
SELECT seq, 1 + seq * 7919 % 20000, CONCAT('SKU-', 1 + seq * 31 % 500), 1 + seq % 3,
       5 + seq * 3701 % 50000 / 100, TIMESTAMP'2024-01-01 00:00:00' + INTERVAL seq * 30 SECOND
FROM seq_1_to_1000000;

ANALYZE TABLE customers, products, orders;
