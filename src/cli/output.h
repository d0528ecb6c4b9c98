// Results, for people and as JSON.
#pragma once

#include "engine/engine.h"

#include <stdio.h>

void print_plan(const Job *job, const Plan *plan, Purpose purpose);
void print_findings(FILE *stream, const Findings *findings, FindingLevel least);
void print_status(const Report *report);
void print_result(const Report *report, double seconds);

json_t *plan_json(const Job *job, const Plan *plan);
json_t *findings_json(const Findings *findings);
json_t *status_json(const Report *report);
json_t *report_tables_json(const Report *report);
