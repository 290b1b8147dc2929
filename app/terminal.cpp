#include "app/terminal.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"

namespace mantissa {
namespace {

Control control;  // A signal handler can reach nothing else.

extern "C" void stop_training(int /*signal*/) {
  control.stop();
}

}  // namespace

Control& interruptible_control() {
  on_termination(stop_training);
  return control;
}

std::filesystem::path folder_for(const std::filesystem::path& out, std::string_view name,
                                 std::string_view suffix) {
  return out.empty() ? dated_folder("mantissa-runs", name, suffix) : out;
}

ProgressBar::ProgressBar() : on_terminal_(standard_error_is_terminal()) {}

void ProgressBar::created(const RunRecord& run) {
  for (const std::string& note : {run.device_note, run.weights_note}) say_once(note);
  for (const std::string& note : run.summary.input_notes) say_once(note);
}

void ProgressBar::summarised(std::size_t /*run*/, const RunSummary& summary) {
  for (const std::string& note : summary.input_notes) say_once(note);
}

void ProgressBar::declined(const std::string& reason) {
  say_once(reason);
}

void ProgressBar::swept(const Sweep& sweep) {
  if (!std::exchange(has_outlook_, true)) say_once(dry_run_text(sweep));
}

void ProgressBar::say_once(const std::string& note) {
  if (note.empty() || !said_.insert(note).second) return;
  erase();
  fmt::print(stderr, "mantissa-cli: {}\n", printable(note));
}

void ProgressBar::progressed(const Progress& progress) {
  const Index width = progress.stage.empty() ? 30 : 10;
  if (!on_terminal_) return;
  const Index filled = width * progress.steps_done / std::max<Index>(1, progress.steps_total);
  fmt::print(stderr, "\r[{}{}] {:.66}\033[K", std::string(filled, '#'),
             std::string(width - filled, '.'), to_text(progress));
}

void ProgressBar::erase() const {
  if (on_terminal_) fmt::print(stderr, "\r\033[K");
}

void print_table(TextTable rows, const std::set<std::size_t>& of_words) {
  std::vector<std::size_t> widths(rows.front().size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(std::move(row[column]));
      widths[column] = std::max(widths[column], characters(row[column]));
    }
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - characters(row[column]), ' ');
      line += (of_words.contains(column) ? row[column] + gap : gap + row[column]) + "  ";
    }
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

void print_paragraph(std::string_view text) {
  if (!text.empty()) fmt::print("{}\n\n", printable(wrapped(text, 80)));
}

void print_runs(const std::vector<RunRecord>& runs) {
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  print_table(run_table(runs, comparisons));
  fmt::print("\n{}\n", printable(verdict_on(runs, comparisons)));
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const RunSummary& summary = runs[run].summary;
    for (const Finding& finding : summary.findings)
      fmt::print("\n{}: {}\n", comparisons[run].label, finding.text);
    if (!summary.probe_note.empty())
      fmt::print("\n{}: {}\n", comparisons[run].label, summary.probe_note);
  }

  fmt::print("\n{}\n", printable(caption_for(pointers_to(runs))));
  for (const std::string& note : table_notes(runs, comparisons))
    fmt::print("{}\n", printable(note));
  fmt::print("Saved in {}\n", runs.front().folder.parent_path().string());
}

int status_of(const std::vector<RunRecord>& runs, const std::filesystem::path& folder) {
  for (const RunRecord& run : runs) {
    if (run.summary.status == Status::Failed)
      fmt::print(stderr, "mantissa-cli: {} failed. {}\n", run.recipe.name,
                 printable(run.summary.reason));
  }
  if (std::all_of(runs.begin(), runs.end(), std::mem_fn(&RunRecord::has_ended))) return 0;
  fmt::print(stderr, "mantissa-cli: Not every run has ended. Resume with: mantissa-cli resume {}\n",
             printable(folder.string()));
  return 1;
}

}  // namespace mantissa
