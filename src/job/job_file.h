// The YAML job file. Every error starts with the file and the line.
#pragma once

#include "base/buffer.h"
#include "job/job.h"

#define JOB_FILE_LARGEST MIB
#define JOB_FILE_DEEPEST 8

// The job still needs job_finish.
Job *job_file_load(const char *path, Error **err);
// `path` is for messages, and for ${file:...} to start from.
Job *job_file_parse(Bytes text, const char *path, Error **err);
