// A GAN's samples as Qt draws them.
#pragma once

#include <QImage>

#include "core/runs/record.hpp"

namespace mantissa::ui {

/// It shares their pixels, so they must outlive it.
inline QImage view_of(const Image& samples) {
  return {samples.pixels.data(), static_cast<int>(samples.width), static_cast<int>(samples.height),
          samples.width * samples.channels,
          samples.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888};
}

}  // namespace mantissa::ui
