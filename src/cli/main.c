#include "base/text.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/signals.h"
#include "cli/terminal.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_REFUSED = 2 };

// A command returns its exit code, and may set both an error and a JSON result.
typedef struct {
    const Arguments *arguments;
    Job *job;
    Stop *stop;
    json_t *json;
    Error *error;
} Invocation;

static int plan(Invocation *call) {
    const Arguments *arguments = call->arguments;
    bool has_log = call->job->source->connector->source->log_open;
    Purpose purpose =
        arguments->plan_for == PLAN_FOR_COPY || !has_log ? PURPOSE_COPY : PURPOSE_SYNC;
    g_autoptr(Plan) made = plan_job(call->job, purpose, call->stop, &call->error);
    if (!made)
        return EXIT_REFUSED;
    if (arguments->json)
        call->json = plan_json(call->job, made);
    else
        print_plan(call->job, made, purpose);
    if (arguments->save && !arguments_save_job(arguments, call->job, &call->error))
        return EXIT_REFUSED;
    if (arguments->save)
        g_message("saved the job as %s", arguments->save);
    return findings_problem(made->findings, 0) ? EXIT_REFUSED : EXIT_DONE;
}

static int exit_code_of(Invocation *call, const RunOptions *options, const Outcome *outcome) {
    if (call->error)
        return outcome->began ? EXIT_FAILED : EXIT_REFUSED;
    if (!outcome->finished && (!options->follow || options->until_caught_up)) {
        error_set(&call->error, ERROR_STOPPED, "stopped before the end");
        error_set_hint(&call->error, "The same command goes on from here");
        return EXIT_FAILED;
    }
    bool set_aside =
        outcome->report && !options->schema_only && report_count(outcome->report, PHASE_SET_ASIDE);
    return set_aside ? EXIT_FAILED : EXIT_DONE;
}

static int copy_or_sync(Invocation *call) {
    const Arguments *arguments = call->arguments;
    Progress progress = {0};
    RunOptions options = {
        .follow = arguments->command == COMMAND_SYNC,
        .schema_only = arguments->schema_only,
        .until_caught_up = arguments->until_caught_up,
        .from = arguments->from,
        .observe = arguments->quiet ? NULL : progress_observe,
        .context = &progress,
    };
    gint64 began = g_get_monotonic_time();
    g_auto(Outcome) outcome = {0};
    engine_run(call->job, &options, call->stop, &outcome, &call->error);
    double seconds = (double)(g_get_monotonic_time() - began) / SECONDS;
    terminal_show("");
    if (outcome.findings)
        print_findings(stderr, outcome.findings, FINDING_PROBLEM);
    int code = exit_code_of(call, &options, &outcome);
    if (arguments->json)
        call->json = json_pack("{so sb sf so so}", "job", json_text(call->job->options.name), "ok",
                               code == EXIT_DONE, "seconds", seconds, "tables",
                               report_tables_json(outcome.report), "findings",
                               findings_json(outcome.findings));
    else if (outcome.report && options.schema_only && !arguments->quiet)
        printf("Tables in the target: %u.\n", outcome.report->tables->len);
    else if (outcome.report && !arguments->quiet)
        print_result(outcome.report, seconds);
    return code;
}

static bool check_health(const Report *report, int64_t max_lag, Error **err) {
    g_autofree char *lag = text_duration((double)report->lag);
    if (!report->running)
        return FAIL(err, ERROR_FAILED, "the job is not running");
    if (report->lag * 1000 > max_lag)
        return FAIL(err, ERROR_FAILED, "the job is %s behind", lag);
    return report_count(report, PHASE_SET_ASIDE) == 0 ||
           FAIL(err, ERROR_FAILED, "a table is set aside");
}

static int status(Invocation *call) {
    int64_t max_lag = call->arguments->max_lag;
    g_autoptr(Report) report = engine_status(call->job, call->stop, &call->error);
    if (!report)
        return EXIT_REFUSED;
    if (call->arguments->json)
        call->json = status_json(report);
    else
        print_status(report);
    return max_lag < 0 || check_health(report, max_lag, &call->error) ? EXIT_DONE : EXIT_FAILED;
}

static int reset(Invocation *call) {
    bool known;
    if (!engine_reset(call->job, call->stop, &known, &call->error))
        return EXIT_REFUSED;
    const char *name = call->job->options.name;
    if (call->arguments->json)
        call->json = json_pack("{so sb sb}", "job", json_text(name), "ok", true, "reset", known);
    else if (!call->arguments->quiet)
        printf(known ? "The job %s is reset. Its tables stay, and its next run copies them again.\n"
                     : "The job %s has not run in this target.\n",
               name);
    return EXIT_DONE;
}

static void report_error(Invocation *call) {
    g_autofree char *text = error_text(call->error);
    g_autofree char *safe = terminal_safe(text);
    fflush(stdout);
    fprintf(stderr, "error: %s\n", safe);
    if (!call->arguments->json)
        return;
    if (!call->json)
        call->json = json_object();
    json_object_set_new(call->json, "ok", json_false());
    json_object_set_new(call->json, "error", json_text(text));
}

// Each target has its own state, and one that fails does not stop the others.
static int for_each_target(Invocation *call, int (*handler)(Invocation *)) {
    const GPtrArray *targets = call->job->targets;
    if (call->arguments->command == COMMAND_SYNC) {
        error_set(&call->error, ERROR_CONFIG, "`sync` takes one target, and the job has %u",
                  targets->len);
        error_set_hint(&call->error, "Give each a job of its own");
        return EXIT_REFUSED;
    }
    json_t *results = json_array();
    size_t counts[EXIT_REFUSED + 1] = {0};
    for (size_t i = 0; i < targets->len && !stop_requested(call->stop); i++) {
        const Endpoint *target = call->job->target = targets->pdata[i];
        g_message("target %zu of %u: %s", i + 1, targets->len, target->display);
        Invocation one = {call->arguments, call->job, call->stop, NULL, NULL};
        counts[handler(&one)]++;
        if (one.error) {
            error_add_context(&one.error, "%s", target->display);
            report_error(&one);
        }
        error_free(one.error);
        json_object_set_new(one.json, "target", json_text(target->display));
        json_array_append_new(results, one.json);
    }
    bool done = counts[EXIT_DONE] == targets->len;
    if (call->arguments->json)
        call->json = json_pack("{sb sO}", "ok", done, "targets", results);
    json_decref(results);
    return done ? EXIT_DONE : counts[EXIT_REFUSED] == targets->len ? EXIT_REFUSED : EXIT_FAILED;
}

static int dispatch(Invocation *call) {
    static int (*const handlers[COMMANDS])(Invocation *) = {plan, copy_or_sync, copy_or_sync,
                                                            status, reset};
    const Arguments *arguments = call->arguments;
    if (arguments->version) {
        puts("tailrace " TAILRACE_VERSION);
        return EXIT_DONE;
    }
    if (arguments->help) {
        arguments_print_help(arguments);
        return EXIT_DONE;
    }
    if (arguments->command == COMMANDS) {
        error_set(&call->error, ERROR_CONFIG, "a command is missing");
        error_set_hint(
            &call->error,
            "Start with `tailrace sync SOURCE_URL TARGET_URL`, or see `tailrace --help`");
        return EXIT_REFUSED;
    }
    terminal_start(arguments->verbose ? G_LOG_LEVEL_DEBUG
                   : arguments->quiet ? G_LOG_LEVEL_WARNING
                                      : G_LOG_LEVEL_INFO);
    g_autoptr(Job) job = call->job = arguments_job(arguments, &call->error);
    call->stop = signals_start();
    if (!job)
        return EXIT_REFUSED;
    int (*handler)(Invocation *) = handlers[arguments->command];
    return job->targets->len > 1 ? for_each_target(call, handler) : handler(call);
}

int main(int argc, char **argv) {
    g_auto(Arguments) arguments;
    Invocation call = {.arguments = &arguments};
    int code = arguments_parse(&arguments, argv + (argc > 0), &call.error) ? dispatch(&call)
                                                                           : EXIT_REFUSED;
    if (call.error)
        report_error(&call);
    if (call.json) {
        json_dumpf(call.json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
        puts("");
    }
    json_decref(call.json);
    error_free(call.error);
    return code;
}
