#include "model/own_table.h"

bool own_column_assess(const Field *field, const OwnColumn *column, const char *usual,
                       Findings *findings) {
    if (!column)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target table has no stored column %s", field->name),
                        "Add it there, as %s, or leave it out with `exclude_columns`", usual);
    else if (!column->converts)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target's column %s is %s, which cannot hold %s",
                                     column->name, column->type, field->source_type),
                        "Change its type to %s", usual);
    else if (column->merges_keys)
        finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                     "the target's key column %s takes different texts for equal, "
                                     "so rows could replace each other",
                                     column->name),
                        "Change its type to %s, with no other collation", usual);
    return column && column->converts && !column->merges_keys;
}

void own_column_needs_value(const char *name, Findings *findings) {
    finding_set_fix(
        findings_add(findings, FINDING_PROBLEM,
                     "the target's column %s needs a value, and the source has no such column",
                     name),
        "Give it a default, or let it take NULL");
}

void own_table_lacks_key(Findings *findings) {
    finding_set_fix(findings_add(findings, FINDING_PROBLEM,
                                 "the target table has no unique index on just the key"),
                    "Add a primary key that is not deferrable");
}
