-- What MySQL 9 ran to write mysql.events. mysql.rows is `SELECT * FROM t` after the INSERT.
CREATE TABLE t (id int PRIMARY KEY, a tinyint, b smallint unsigned, c mediumint, d bigint unsigned, e float, f double, g decimal(10,2), h decimal(65,30), i date, j datetime(3), k timestamp(6) NULL, l time(1), m year, n bit(10), o enum('x','it''s'), p set('a','b','c'), q char(100), r binary(3), s text, u json);
INSERT INTO t VALUES (1, -128, 65535, -8388608, 18446744073709551615, 1.5, -2.5e-10, -12345678.09, -12345678901234567890123456789012345.000000000000000000000000000001, '1000-01-01', '9999-12-31 23:59:59.999', '2038-01-19 03:14:07.999999', '-838:59:58.9', 2155, 513, 'it''s', 'a,c', 'né', 'a', 'text', JSON_OBJECT('a', CAST('[1, -40000, 5000000000, 18446744073709551615, 2.0, 1e30, true, null, "q\\"\\n"]' AS JSON), 'd', 1.50, 'o', JSON_OBJECT(), 't', TIME'-01:02:03.5', 'w', DATE'2024-02-29')), (2, 0, 0, 0, 0, 0, 0, 0, 0.5, '2019-07-00', '0000-00-00', '0000-00-00', '-00:00:00.1', 0, 0, 'x', '', '', NULL, NULL, '{"k": "long enough to be patched"}');
SET binlog_row_image = MINIMAL, binlog_row_value_options = PARTIAL_JSON;
UPDATE t SET a = 7, u = JSON_SET(u, '$.k', 'v') WHERE id = 2;
SET binlog_transaction_compression = ON;
DELETE FROM t WHERE id = 2;
SET binlog_transaction_compression = OFF;
XA START 'Ab';
DELETE FROM t WHERE id = 1;
XA END 'Ab';
XA PREPARE 'Ab';
XA COMMIT 'Ab';
SET gtid_next = 'AUTOMATIC:unit';
TRUNCATE t;
