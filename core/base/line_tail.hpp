// Reads the lines that another process appends to a file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/files.hpp"

namespace mantissa {

/// How far such a file has been read. The checksum of the last bytes shows whether it has been
/// written anew since.
struct TailPosition {
  Index offset = 0;
  Index checksum = 0;

  static TailPosition in(const InputFile& file, Index offset);
  bool holds_in(const InputFile& file) const;
};

struct NewLines {
  bool is_from_start = false;  ///< They replace all that was read before.
  std::string text;            ///< Whole lines.
};

/// Moves `position` past them. A missing file counts as an empty one. Throws `InputError`.
NewLines read_new_lines(const std::filesystem::path& path, TailPosition& position,
                        Index max_bytes = max_history_bytes);

}  // namespace mantissa
