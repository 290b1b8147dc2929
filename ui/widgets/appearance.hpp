// The application's light and dark looks.
#pragma once

#include <cstdint>

namespace mantissa::ui {

enum class Appearance : std::uint8_t { System, Light, Dark };

void set_appearance(Appearance appearance);

}  // namespace mantissa::ui
