#include "model/finding.h"

const char *const finding_level_names[] = {"note", "warning", "problem"};

static void finding_free(void *data) {
    Finding *finding = data;
    g_free(finding->table);
    g_free(finding->message);
    g_free(finding->fix);
    g_free(finding);
}

Findings *findings_new(void) {
    return g_ptr_array_new_with_free_func(finding_free);
}

Finding *findings_add(Findings *findings, FindingLevel level, const char *format, ...) {
    Finding *finding = g_new0(Finding, 1);
    va_list args;
    va_start(args, format);
    finding->level = level;
    finding->message = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(findings, finding);
    return finding;
}

void finding_set_fix(Finding *finding, const char *format, ...) {
    va_list args;
    va_start(args, format);
    finding->fix = g_strdup_vprintf(format, args);
    va_end(args);
}

Finding *findings_problem(const Findings *findings, unsigned from) {
    for (unsigned i = from; i < findings->len; i++) {
        Finding *finding = findings->pdata[i];
        if (finding->level == FINDING_PROBLEM)
            return finding;
    }
    return NULL;
}
