// mantissa-cli run: a comparison on a terminal.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "app/cli_commands.hpp"
#include "core/analysis/run_table.hpp"
#include "core/base/text.hpp"
#include "core/store/run_folder.hpp"
#include "core/store/run_json.hpp"
#include "core/train/comparison.hpp"

namespace mantissa {
namespace {

Control control;  // A signal handler can reach nothing else.

extern "C" void stop_training(int /*signal*/) {
  control.stop();
}

/// On standard error. The bar is drawn only if that is a terminal.
class ProgressBar final : public Observer {
 public:
  void progressed(const Progress& progress) override {
    constexpr Index width = 30;
    if (!on_terminal_) return;
    const Index filled = width * progress.steps_done / progress.steps_total;
    fmt::print(stderr, "\r[{}{}] {}\033[K", std::string(filled, '#'),
               std::string(width - filled, '.'), to_text(progress));
  }

  void created(const RunRecord& run) override {
    if (!run.device_note.empty() && !std::exchange(noted_, true)) {
      fmt::print(stderr, "mantissa-cli: {}\n", run.device_note);
    }
  }

  void erase() const {
    if (on_terminal_) fmt::print(stderr, "\r\033[K");
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool noted_ = false;
};

std::size_t characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

void print_table(const std::vector<RunRecord>& runs) {
  const std::vector<Standing> standings = compare_runs(runs);
  std::vector<std::string> lines(runs.size() + 1);
  for (const TableColumn& column : table_columns()) {
    std::vector<std::string> cells{std::string(column.title)};
    for (std::size_t run = 0; run < runs.size(); ++run) {
      cells.push_back(column.text(runs[run], standings[run]));
    }
    std::size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, characters(cell));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string gap(width - characters(cells[line]), ' ');
      lines[line] += (column.is_figure ? gap + cells[line] : cells[line] + gap) + "  ";
    }
  }
  for (const std::string& line : lines) fmt::print("{}\n", trimmed(line));

  std::vector<const RunRecord*> all;
  all.reserve(runs.size());
  for (const RunRecord& run : runs) all.push_back(&run);
  fmt::print("\n{}\n", caption_for(all));
  for (const std::string& note : table_notes(runs, standings)) fmt::print("{}\n", note);
  fmt::print("Saved in {}\n", runs.front().folder.parent_path().string());
}

}  // namespace

int execute(const RunCommand& command) {
  const std::filesystem::path folder =
      command.out.empty() ? dated_folder("mantissa-runs", command.experiment.settings.model)
                          : command.out;
  for (const int signal : {SIGINT, SIGTERM}) (void)std::signal(signal, stop_training);
  ProgressBar bar;
  const std::vector<RunRecord> runs = train_comparison(command.experiment, folder, control, bar);
  bar.erase();
  if (command.json) {
    fmt::print("{}", summaries_to_json(runs));
  } else {
    print_table(runs);
  }

  int status = 0;
  for (const RunRecord& run : runs) {
    if (run.summary.status == Status::Failed) {
      fmt::print(stderr, "mantissa-cli: {} failed. {}\n", run.recipe.name, run.summary.reason);
    }
    if (run.summary.status == Status::Failed || run.summary.status == Status::Stopped) status = 1;
  }
  return status;
}

}  // namespace mantissa
