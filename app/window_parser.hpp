// The command line of mantissa.
#pragma once

#include <filesystem>
#include <variant>

#include "app/options.hpp"
#include "ui/charts/chart_export.hpp"

namespace mantissa {

struct WindowCommand {
  Experiment experiment;
  std::filesystem::path out;
  std::filesystem::path open;
  std::filesystem::path screenshot;
  std::string lesson;
  bool start = false;
  bool presents = false;
  bool has_run_options = false;
};

struct ExportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  ui::ExportRequest request;  ///< Without what the next three name.
  std::string run;            ///< Its folder's name; empty for the one most worth a look.
  std::string layer;          ///< A key; empty for the first.
  std::string gpu;            ///< Whose estimate stands beside each run's speed.
};

struct ReportCommand {
  std::filesystem::path folder;
  std::filesystem::path output;
  std::string gpu;
};

using WindowProgramCommand = std::variant<Answered, WindowCommand, ExportCommand, ReportCommand>;

/// Run options are laid over `base`. Throws `InputError`.
WindowProgramCommand parse_window(int argc, char** argv,
                                  const std::optional<Experiment>& base = {});

}  // namespace mantissa
