// Copies a loading table's ranges.
#pragma once

#include "engine/links.h"

// An unclaimed range, or NULL. Needs the mutex.
Piece *copy_next_piece(const Table *table);
// Copies this claimed piece, and more of the table's while the insert is small, as one insert.
// The caller counts among the table's users, and does not hold the mutex.
bool copy_pieces(Links *links, Table *table, unsigned epoch, Piece *piece, Error **err);
