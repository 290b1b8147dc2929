// Bilinear resizing of byte images to a square.
#pragma once

#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

struct ImageSize {
  Index height = 0;
  Index width = 0;
  Index channels = 0;
};

/// The filter widens when it shrinks, as Pillow's and torchvision's do, so detail does not alias.
class Resizer {
 public:
  /// The whole image is squeezed into the square.
  Resizer(ImageSize source, Index resolution)
      : Resizer(source, resolution, {resolution, resolution}) {}
  /// It is resized to `whole`, of which the centre is kept.
  Resizer(ImageSize source, Index resolution, ImageSize whole);

  void resize(const std::uint8_t* source, std::uint8_t* target) const;

 private:
  /// The source pixels of one target pixel, along one axis.
  struct Taps {
    Index first = 0;
    std::vector<float> weights;
  };

  static std::vector<Taps> taps_for(Index from, Index to, Index kept);

  ImageSize source_;
  Index resolution_;
  std::vector<Taps> rows_, columns_;
};

}  // namespace mantissa
