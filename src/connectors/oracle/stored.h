// Values as Oracle stores them. LogMiner gives these, in hex, for redo that is older than DDL.
#pragma once

#include "connectors/oracle/values.h"

// The cell is absent where the bytes need more than we know: a character set, a zone or a LOB.
bool ora_set_stored(Column *column, size_t row, const OraTable *table, const OraColumn *source,
                    Bytes bytes);
