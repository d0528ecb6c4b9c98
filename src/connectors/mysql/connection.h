// One connection to MySQL or MariaDB. libmariadb logs in and runs small queries; rows in bulk and
// the binlog are read from its socket by packets.h.
#pragma once

#include "base/socket.h"
#include "model/source.h"

#include <mysql.h>

// The URL's options.
typedef struct {
    int ssl_mode;
    char *ssl_ca, *ssl_cert, *ssl_key;
    int64_t connect_timeout;
} MySettings;

extern const Option my_url_options[];
extern const SourceOps my_source_ops;

typedef struct {
    Source base;
    MYSQL *mysql;
    const Endpoint *endpoint;
    Stop *stop;
    int stop_token;
    char *address; // for messages
    bool uploads;
    Bytes upload; // what LOAD DATA LOCAL has yet to read
    bool mariadb;
    unsigned long release; // 80400 for 8.4.0
    char *server;          // MySQL's uuid; MariaDB's server id, then "/" and a hash of its host
    char *database;        // as the server spells it, or NULL
    bool folds_names;      // it stores table names in lower case
    bool has_gtids;
    bool logs_cascades;
    bool warned_of_triggers;
} MyConnection;

MyConnection *my_connect(const Endpoint *endpoint, Stop *stop, Error **err);
// The same with LOAD DATA LOCAL allowed, which reads `upload` and never a file.
MyConnection *my_connect_to_upload(const Endpoint *endpoint, Stop *stop, Error **err);
void my_close(MyConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MyConnection, my_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)

Kinship my_recognise(const Source *source, const char *identity);
// Whether two values of `server` are one server, perhaps moved to another host.
bool my_same_server(const char *a, const char *b);

bool my_execute(MyConnection *connection, const char *sql, Error **err);
// Discards whatever rows the last statement has given.
bool my_drain(MyConnection *connection, Error **err);
// Text comes in each column's own character set.
MYSQL_RES *my_query(MyConnection *connection, const char *sql, Error **err);
// The first row's cells, each "" when it is NULL or there is no row.
char **my_query_row(MyConnection *connection, const char *sql, Error **err);

// Fails with one of the server's errors, sorted by what can be done about it.
bool my_fail(const MyConnection *connection, unsigned code, const char *message, Error **err);
// Lends the socket, between commands only. Free it before the library is used again.
Socket *my_borrow_socket(MyConnection *connection);
