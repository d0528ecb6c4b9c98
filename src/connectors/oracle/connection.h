// One session with Oracle, in the container that holds the job's tables.
#pragma once

#include "connectors/oracle/address.h"
#include "connectors/oracle/driver.h"
#include "connectors/oracle/errors.h"
#include "model/source.h"

#include <stdatomic.h>

extern const SourceOps ora_source_ops;

typedef struct {
    Source base;
    dpiConn *handle;
    const OraSettings *settings;
    Stop *stop;
    atomic_bool interrupted;
    char *user;      // as the server spells it
    char *container; // the PDB's name, or the database's
    char *container_id;
    bool in_cdb;
    bool sees_scn; // it may read V$DATABASE
    json_t *facts; // of the database, once a table has been described
    // The table that was last cut by ROWID.
    Schema *cut_schema;
    GArray *extents;
} OraConnection;

OraConnection *ora_connect(const Endpoint *endpoint, Stop *stop, Error **err);
void ora_close(OraConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OraConnection, ora_close)
Kinship ora_recognise(const Source *source, const char *identity);

// Ends the call in progress, and fails all later ones. Any thread may call it.
void ora_interrupt(OraConnection *connection);

// Moves to where LogMiner is to run: to the root, if there is one that the login may use.
bool ora_move_to_mine(OraConnection *connection, bool *in_root, Error **err);
bool ora_move_home(OraConnection *connection, Error **err);

typedef struct {
    uint64_t scn, incarnation;
} Clock;

bool ora_read_clock(OraConnection *connection, Clock *clock, Error **err);
