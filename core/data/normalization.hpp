// What `--normalize` asks for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

struct Normalization {
  enum class Kind : std::uint8_t { Default, None, Given };

  Kind kind = Kind::Default;
  /// Given ones: one for all, or one for each channel or each column of numbers. Those of images
  /// are for pixels from 0 to 1, as in torchvision.
  std::vector<double> means, deviations;

  /// Throws `InputError` unless it suits so many channels or columns, which are called `noun`.
  void check_count(Index count, std::string_view noun) const;
  /// `the mean 0.5 and the standard deviation 0.25`
  std::string text() const;
};

/// From nothing, `none`, `imagenet` or `MEAN:STD`. Throws `InputError`.
Normalization parse_normalization(std::string_view text);

}  // namespace mantissa
