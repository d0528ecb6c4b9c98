// What a check before the run found out.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum { FINDING_NOTE, FINDING_WARNING, FINDING_PROBLEM } FindingLevel;

extern const char *const finding_level_names[];

typedef struct {
    FindingLevel level;
    char *table; // or NULL for the whole job
    char *message;
    char *fix; // SQL or advice; or NULL
} Finding;

typedef GPtrArray Findings;

Findings *findings_new(void);
Finding *findings_add(Findings *findings, FindingLevel level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void finding_set_fix(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The first problem at or after index `from`, or NULL.
Finding *findings_problem(const Findings *findings, unsigned from);
