// Finds the job's table for a mined row. LogMiner gives a table's name of today, if it has one.
#pragma once

#include "connectors/oracle/mined.h"
#include "model/source.h"

typedef struct {
    void *table; // the sink's handle, or NULL
    TableName name;
    bool by_object;
} Route;

typedef struct Routes Routes;

// Told of names whose rows no table of the job can want.
typedef void Unwanted(void *context, const TableName *name);

Routes *routes_new(LogSink *sink, Unwanted *unwanted, void *context);
void routes_free(Routes *routes);
// Valid until the next call.
const Route *routes_find(Routes *routes, const MinedRow *row);
