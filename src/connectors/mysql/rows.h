// Decodes the binlog's row events into changes.
//
// A record stands by itself, so that it can wait in a buffer and be decoded on another thread:
//   a RowsKind; the size of the layout, as a varint; the layout, which is the part of the table
//   map from its column count through its metadata; then the row event from its column count on.
#pragma once

#include "base/error.h"
#include "connectors/mysql/table.h"

typedef enum { ROWS_INSERT, ROWS_UPDATE, ROWS_PARTIAL_UPDATE, ROWS_DELETE } RowsKind;

typedef struct RowsDecoder RowsDecoder;

// Takes the table.
RowsDecoder *rows_decoder_new(MyTable *table);
void rows_decoder_free(RowsDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowsDecoder, rows_decoder_free)

// As SourceOps.decode. After a failure, which is ERROR_SCHEMA, the batch is of no use.
bool rows_decode(RowsDecoder *decoder, Bytes record, bool all_old_rows, Batch *batch, Error **err);
