// view.json: how a user has named and drawn the runs of a folder. No result depends on it.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace mantissa {

inline constexpr const char* view_file = "view.json";

/// Options of `mantissa export`, without their dashes.
using OptionTexts = std::map<std::string, std::string>;

struct SavedView {
  std::string name;
  /// A `name`, a `colour` and a `marker`, by a run's folder name. In a sweep, by precision.
  std::map<std::string, OptionTexts> runs;
  std::map<std::string, OptionTexts> figures;   ///< By `--chart`.
  std::map<std::string, OptionTexts> exported;  ///< Each figure as it was saved, by its file name.
  OptionTexts table;
};

/// Empty if the folder has none. Throws `InputError`.
SavedView read_view(const std::filesystem::path& folder);
void write_view(const std::filesystem::path& folder, const SavedView& view);

}  // namespace mantissa
