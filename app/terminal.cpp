#include "app/terminal.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

Control control;  // A signal handler can reach nothing else.

extern "C" void stop_training(int /*signal*/) {
  control.stop();
}

std::size_t characters(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Control& interruptible_control() {
  for (const int signal : {SIGINT, SIGTERM}) (void)std::signal(signal, stop_training);
  return control;
}

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::created(const RunRecord& run) {
  for (const std::string& note : {run.device_note, run.weights_note}) say_once(note);
  for (const std::string& note : run.summary.input_notes) say_once(note);
}

void ProgressBar::summarised(std::size_t /*run*/, const RunSummary& summary) {
  for (const std::string& note : summary.input_notes) say_once(note);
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

void print_columns(const std::vector<std::vector<std::string>>& columns,
                   const std::vector<bool>& figures) {
  std::vector<std::string> lines(columns.front().size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::vector<std::string>& cells = columns[column];
    std::size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, characters(cell));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      const std::string gap(width - characters(cells[line]), ' ');
      lines[line] += (figures[column] ? gap + cells[line] : cells[line] + gap) + "  ";
    }
  }
  for (const std::string& line : lines) fmt::print("{}\n", trimmed(line));
}

}  // namespace mantissa
