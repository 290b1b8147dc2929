// A look at data before training on it.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

struct DataPreview {
  static constexpr Index side = 48;
  static constexpr std::size_t max_pictured_classes = 40;

  struct Class {
    std::vector<std::string> images;  ///< A few, of side x side x channels bytes.
  };

  std::vector<Class> classes;  ///< The first ones.
};

/// It ends early if `goes_on` says so. Throws `InputError`.
DataPreview preview_of(const DataInfo& info, const std::function<bool()>& goes_on);

/// Its size in a sentence.
std::string size_text(const DataInfo& info);

}  // namespace mantissa
