// The command line of mantissa.
#pragma once

#include <QSize>

#include <filesystem>
#include <variant>

#include "app/options.hpp"
#include "core/experiments/view_file.hpp"
#include "core/runs/settings.hpp"

namespace mantissa {

struct WindowCommand {
  Experiment experiment;
  std::filesystem::path out;
  std::filesystem::path open;
  std::filesystem::path screenshot;
  std::string lesson;
  std::string page;
  Index slide = 1;
  QSize size;
  bool is_dark = false;
  bool start = false;
  bool presents = false;
  bool has_run_options = false;
};

struct ExportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  OptionTexts options;  ///< They are laid over those that were saved for its chart.
  std::vector<std::pair<std::string, std::string>> names, colours;  ///< Each with its run.
  bool is_plain = false;
};

struct ReportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  OptionTexts options;  ///< They are laid over those that were saved for the table.
  std::vector<std::pair<std::string, std::string>> names;
  bool is_plain = false;
};

using WindowProgramCommand = std::variant<Answered, WindowCommand, ExportCommand, ReportCommand>;

/// Run options are laid over `base`. Throws `InputError`.
WindowProgramCommand parse_window(int argc, char** argv,
                                  const std::optional<Experiment>& base = {});

}  // namespace mantissa
