-- What MariaDB 10.11 ran to write mariadb.events. mariadb.rows is the table after the INSERT,
-- with a, b and c cast to BINARY as the reader does.
CREATE TABLE t (id int PRIMARY KEY, a uuid, b inet6, c inet4, d text COMPRESSED, e time(6));
INSERT INTO t VALUES (1, '123e4567-e89b-12d3-a456-426614174000', '2001:db8::ff00:0', '10.0.0.0', REPEAT('z', 120), '-00:00:01.000001');
SET binlog_row_image = MINIMAL;
XA START 'Ab', 'c', 7;
UPDATE t SET id = 2;
XA END 'Ab', 'c', 7;
XA PREPARE 'Ab', 'c', 7;
XA COMMIT 'Ab', 'c', 7;
TRUNCATE t;
