// What the commands share: Ctrl-C, where they save, a progress bar, and tables.
#pragma once

#include <set>

#include "core/base/text_table.hpp"
#include "core/jobs/job_request.hpp"
#include "core/train/control.hpp"

namespace mantissa {

/// SIGINT and SIGTERM stop it from now on. SIGHUP detaches it, and so does a second Ctrl-C.
Control& interruptible_control();
/// The same one, which all of them only detach.
Control& detachable_control();

/// `out`, or if that is empty, a new dated folder.
std::filesystem::path folder_for(const std::filesystem::path& out, std::string_view name,
                                 std::string_view suffix = {});

/// With its notes on standard error, a progress bar if that is a terminal, and Ctrl-C.
JobResult perform_on_terminal(const JobRequest& request);

/// All columns but those `of_words` are set to the right.
void print_table(TextTable rows, const std::set<std::size_t>& of_words = {0});

/// Wrapped between words.
void print_paragraph(std::string_view text);

/// The table, the verdict, the findings and the notes.
void print_runs(const std::vector<RunRecord>& runs);

/// As one word of a command for the user to paste.
std::string path_argument(const std::filesystem::path& path);

void print_resume_hint(const std::filesystem::path& folder);

/// Says on standard error which of them have not ended, and how to resume. It is 2 if one was
/// refused.
int status_of(const std::vector<RunRecord>& runs, const std::filesystem::path& folder);

}  // namespace mantissa
