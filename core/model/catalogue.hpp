// The built-in models.
#pragma once

#include <span>
#include <string_view>

#include "core/model/model.hpp"

namespace mantissa {

struct ModelOptions {
  Shape input;  ///< One image, or one row of a table.
  Index classes = 0;
  Index width = 0;
  Index depth = 0;
};

struct ModelEntry {
  std::string_view name;
  std::string_view title;
  std::string_view description;
  Task task;
  Index default_width;
  Index default_depth;  ///< Zero if the depth is fixed.
  /// Throws `InputError` if the resolution does not suit the model.
  Model (*build)(const ModelOptions&);
};

std::span<const ModelEntry> all_models();

/// Throws `InputError` for an unknown name.
const ModelEntry& find_model(std::string_view name);

}  // namespace mantissa
