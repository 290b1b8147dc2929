#include "app/terminal.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/remote/engine.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"

namespace mantissa {
namespace {

/// A signal handler can reach nothing else. It must exist before the handler is installed.
Control& process_control() {
  static Control control;
  return control;
}

void stop_training(Termination cause) {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> stopped_at;
  Control& control = process_control();
  if (!control.is_stopped()) stopped_at = Clock::now();
  // Some programs pass one Ctrl-C on twice.
  const bool is_again =
      cause == Termination::CtrlC && Clock::now() - stopped_at.load() > std::chrono::seconds(1);
  cause == Termination::HangUp || is_again ? control.detach() : control.stop();
}

void detach_training(Termination /*cause*/) {
  process_control().detach();
}

/// A terminal that has hung up takes nothing more, and that must not fail a run.
void write_to_terminal(const std::string& text) {
  (void)std::fputs(text.c_str(), stderr);
}

class ProgressBar final : public Observer {
 public:
  ProgressBar() = default;
  ~ProgressBar() override { erase(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void created(const RunRecord& run) override {
    for (const std::string& note : {run.device_note, run.weights_note}) say_once(note);
    for (const DamagedFile& file : run.damage) say_once(file.fault);
    summarised(0, run.summary);
  }

  void summarised(std::size_t /*run*/, const RunSummary& summary) override {
    for (const std::string& note : summary.input_notes) say_once(note);
  }

  void declined(const std::string& reason) override { say_once(reason); }

  void swept(const Sweep& sweep) override {
    if (!std::exchange(has_outlook_, true)) say_once(dry_run_text(sweep));
  }

  void progressed(const Progress& progress) override {
    say_once(progress.note);
    if (!on_terminal_) return;
    const Index width = progress.stage.empty() ? 30 : 10;
    const Index total = std::max<Index>(1, progress.steps_total);
    const Index filled = width * std::clamp<Index>(progress.steps_done, 0, total) / total;
    write_to_terminal(fmt::format("\r[{}{}] {:.66}\033[K", std::string(filled, '#'),
                                  std::string(width - filled, '.'), one_line(to_text(progress))));
  }

 private:
  void erase() const {
    if (on_terminal_) write_to_terminal("\r\033[K");
  }

  void say_once(const std::string& note) {
    if (note.empty() || !said_.insert(note).second) return;
    erase();
    write_to_terminal("mantissa-cli: " + printable(note) + "\n");
  }

  bool on_terminal_ = standard_error_is_terminal();
  bool has_outlook_ = false;
  std::set<std::string> said_;
};

}  // namespace

Control& interruptible_control() {
  Control& control = process_control();
  on_termination(stop_training);
  survive_broken_pipe();
  return control;
}

Control& detachable_control() {
  Control& control = interruptible_control();
  on_termination(detach_training);
  return control;
}

std::filesystem::path folder_for(const std::filesystem::path& out, std::string_view name,
                                 std::string_view suffix) {
  return out.empty() ? dated_folder("mantissa-runs", name, suffix) : out;
}

JobResult perform_on_terminal(const JobRequest& request) {
  ProgressBar bar;
  return perform(request, interruptible_control(), bar);
}

void print_table(TextTable rows, const std::set<std::size_t>& of_words) {
  std::vector<std::size_t> widths(rows.front().size());
  for (std::vector<std::string>& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = one_line(row[column]);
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
    const std::string label = one_line(comparisons[run].label);
    for (const Finding& finding : summary.findings)
      fmt::print("\n{}: {}\n", label, printable(finding.text));
    if (!summary.diagnosis.note.empty())
      fmt::print("\n{}: {}\n", label, printable(summary.diagnosis.note));
    if (!summary.generated_text.empty() && comparisons[run].is_first(runs[run]))
      fmt::print("\n{} writes: {}\n", label, one_line(summary.generated_text));
    if (!summary.probe_note.empty()) fmt::print("\n{}: {}\n", label, printable(summary.probe_note));
  }

  fmt::print("\n{}\n", printable(caption_for(pointers_to(runs))));
  for (const std::string& note : table_notes(runs, comparisons))
    fmt::print("{}\n", printable(note));
  fmt::print("Saved in {}\n", printable(runs.front().folder.parent_path().string()));
}

std::string path_argument(const std::filesystem::path& path) {
  std::string word;
  for (const char letter :
       shell_word((path.native().starts_with('-') ? "." / path : path).native())) {
    const std::string text(1, letter);
    // The terminal would obey a control character, so the shell is asked to make it.
    word +=
        printable(text) == text ? text : fmt::format(R"sh('"$(printf '\{:03o}')"')sh", int{letter});
  }
  return word;
}

void print_resume_hint(const std::filesystem::path& folder) {
  fmt::print(stderr, "mantissa-cli: Not every run has ended. Resume with: mantissa-cli resume {}\n",
             path_argument(folder));
}

int status_of(const std::vector<RunRecord>& runs, const std::filesystem::path& folder) {
  for (const RunRecord& run : runs) {
    if (run.summary.status == Status::Failed)
      fmt::print(stderr, "mantissa-cli: {} failed. {}\n", one_line(run.recipe.name),
                 printable(run.summary.reason));
  }
  if (std::all_of(runs.begin(), runs.end(), std::mem_fn(&RunRecord::has_ended))) return 0;
  // Its refusal has named a remedy, and resuming without that would not help.
  const auto is_refused = [](const RunRecord& run) { return !run.refusal.empty(); };
  if (std::any_of(runs.begin(), runs.end(), is_refused)) return 2;
  print_resume_hint(folder);
  return 1;
}

}  // namespace mantissa
