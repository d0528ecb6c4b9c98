// Decodes the rows of a prepared statement's result, in the binary protocol.
#pragma once

#include "connectors/mysql/table.h"

// For a SELECT of the schema's fields in their order.
typedef struct ResultDecoder ResultDecoder;

// Borrows the table.
ResultDecoder *result_decoder_new(const MyTable *table);
void result_decoder_free(ResultDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ResultDecoder, result_decoder_free)

// Whether a column definition packet describes what the field's values will be read as.
bool result_column_matches(const ResultDecoder *decoder, size_t field, Bytes definition);
#define RESULT_MOST_ROWS 64
// Appends a row for each packet; each has BUFFER_SLACK bytes behind it. False when one is not a row
// of this table, and the batch is then of no use.
bool result_decode_rows(const ResultDecoder *decoder, const Bytes *packets, size_t count,
                        Batch *batch);
