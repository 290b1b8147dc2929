// The application's look: its colours in light and dark, its type scale and its spacing.
#pragma once

#include <cstdint>

class QWidget;

namespace mantissa::ui {

/// Sets the style and the font, once, and follows the system's light or dark.
void install_appearance();

enum class Appearance : std::uint8_t { System, Light, Dark };
void set_appearance(Appearance appearance);

/// Of all type, and of what is measured in `em`, as for a projector.
void set_magnification(double factor);

enum class Type : std::uint8_t { Small, Body, Lead, Strong, Heading, Title };
void set_type(QWidget& widget, Type type);

/// So many times the size of the body's type, in pixels.
int em(double multiple = 1);

/// Between the parts of a control, between controls or cards, and around a card's content.
inline constexpr int tight_gap = 4, usual_gap = 8, wide_gap = 12;

}  // namespace mantissa::ui
